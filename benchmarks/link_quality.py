"""Prints the table of quality in docs/linking.md. Its argument is the folder that the tests know as STOOK_TEST_DATA."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import linkage

_AUTHORS = ["given family affiliation orcid email coauthors", "given family affiliation", "given family", "label"]


def cases(data: Path, scratch: Path) -> Iterator[tuple[str, linkage.Case]]:
    for name in ("febrl4", "dblp_acm", "historical_50k"):
        yield name, linkage.read(data / "linkage" / name)
    yield "people", linkage.invented_people(scratch, 100_000)
    for overlap in (0.02, 0):
        yield f"people, {overlap:.0%} known", linkage.invented_people(scratch, 10_000, overlap=overlap)
    yield "people, a fifth twice", linkage.with_duplicates(linkage.invented_people(scratch, 10_000), garbled=True)
    for make in (linkage.voters, linkage.restaurants, linkage.products, linkage.organisations):
        for overlap in (0.9, 0.2, 0):
            yield f"{make.__name__}, {overlap:.0%} known", make(2000, overlap)
    for staff, fields in [*((None, each) for each in _AUTHORS), *((300, each) for each in _AUTHORS[1:3])]:
        yield f"authors: {fields}", linkage.planted_authors(data / "harvest", 1, staff).only(*fields.split())
    yield f"staff: {_AUTHORS[1]}", linkage.planted_authors(data / "harvest", 1).only(*_AUTHORS[1].split()).swapped()


def main() -> None:
    print("| set | known | incoming | true | links | reviews | precision | F1 | reached |\n|---|" + "--:|" * 8)
    with tempfile.TemporaryDirectory() as scratch:
        for name, case in cases(Path(sys.argv[1]), Path(scratch)):
            found = case.quality()
            counts = (len(case.known), len(case.incoming), len(case.truth), found.links, found.reviews)
            shares = [f"{each:.3f}" if case.truth else "" for each in (found.precision, found.f1, found.reached)]
            shares[0] *= found.links > 0
            print("|", " | ".join([name, *(f"{each:,}" for each in counts), *shares]), "|", flush=True)


if __name__ == "__main__":
    main()
