"""Times the commands on inputs of unusual shapes, at two sizes, to show what grows faster than the job."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import stook
from timing import timed

STOOK = Path(sys.executable).with_name("stook")
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
Writer = Callable[[Path, int, str], dict[str, object]]
"""Writes an input of a size, in which one value is the given word, and returns the sources."""


def _mapping(folder: Path, source: list[str], columns: list[str]) -> dict[str, object]:
    pairs = [["rdfs:label", "$(name)"], *([f"e:{name}", f"$({name})"] for name in columns)]
    rules = {"sources": [source], "s": "e:$(id)", "po": pairs}
    (folder / "m.yml").write_text(json.dumps({"prefixes": {"e": "http://e/"}, "mappings": {"m": rules}}))
    return {"s0": {"from": source[0].partition("~")[0], "format": {"use": "rml", "mapping": "m.yml"}}}


def _statements(number: int, word: str) -> str:
    return f'<http://e/{number}> {LABEL} "thing {number or word}"; <http://e/next> <http://e/{number + 1}> .\n'


def _write_each(files: dict[Path, str]) -> None:
    """Only what differs, as an export job would."""
    for path, content in files.items():
        if not path.exists() or path.read_text() != content:
            path.parent.mkdir(exist_ok=True)
            path.write_text(content)


def wide_table(folder: Path, columns: int, word: str) -> dict[str, object]:
    names = [f"c{number}" for number in range(columns)]
    rows = (f"{row},{row or word}," + ",".join(f"v{row * at % 997}" for at in range(columns)) for row in range(1000))
    (folder / "t.csv").write_text("\n".join([",".join(["id", "name", *names]), *rows, ""]))
    return _mapping(folder, ["t.csv~csv"], names)


def wide_json(folder: Path, keys: int, word: str) -> dict[str, object]:
    names = [f"c{number}" for number in range(keys)]
    rows = [{"id": row, "name": row or word} | dict.fromkeys(names, f"v{row}") for row in range(1000)]
    (folder / "t.json").write_text(json.dumps({"rows": rows}))
    return _mapping(folder, ["t.json~jsonpath", "$.rows[*]"], names)


def small_files(folder: Path, files: int, word: str) -> dict[str, object]:
    _write_each({folder / f"in/{number}.ttl": _statements(number, word) for number in range(files)})
    return {"s0": {"from": "in/"}}


def many_sources(folder: Path, sources: int, word: str) -> dict[str, object]:
    _write_each({folder / f"in/{number}.ttl": _statements(number, word) for number in range(sources)})
    return {f"s{number}": {"from": f"in/{number}.ttl"} for number in range(sources)}


def long_literals(folder: Path, kilobytes: int, word: str) -> dict[str, object]:
    rows = (f'{row},{row or word},"' + f'Line {row}, with ""quotes"" é\n' * 40 * kilobytes + '"' for row in range(200))
    (folder / "t.csv").write_text("\n".join(["id,name,text", *rows, ""]), encoding="utf-8")
    return _mapping(folder, ["t.csv~csv"], ["text"])


def deep_hierarchy(folder: Path, levels: int, word: str) -> dict[str, object]:
    terms = (
        f"[Term]\nid: X:{number}\nname: level {number or word}\n" + f"is_a: X:{number - 1}\n" * bool(number)
        for number in range(levels)
    )
    (folder / "x.obo").write_text("\n".join(terms))
    return {"s0": {"from": "x.obo", "ontology": "X"}}


def long_list(folder: Path, members: int, word: str) -> dict[str, object]:
    listed = " ".join(map(str, range(members)))
    (folder / "a.ttl").write_text(f'<http://e/0> {LABEL} "thing {word}"; <http://e/list> ({listed}) .')
    return {"s0": {"from": "a.ttl"}}


def many_graphs(folder: Path, graphs: int, word: str) -> dict[str, object]:
    (folder / "a.trig").write_text("".join(f"<http://g/{at}> {{ {_statements(at, word)} }}" for at in range(graphs)))
    return {"s0": {"from": "a.trig"}}


def one_file(folder: Path, _: int, word: str) -> dict[str, object]:
    (folder / "a.ttl").write_text("".join(_statements(number, word) for number in range(1000)))
    return {"s0": {"from": "a.ttl"}}


@dataclass
class Shape:
    write: Writer
    size: int  # the larger one
    entity: str = "http://e/0"
    has_history: bool = False  # the size is a number of versions


SHAPES = {
    "columns": Shape(wide_table, 1000),
    "keys": Shape(wide_json, 1000),
    "files": Shape(small_files, 50_000),
    "sources": Shape(many_sources, 500),
    "kilobytes": Shape(long_literals, 1000),
    "levels": Shape(deep_hierarchy, 3000, "obo:X_0"),
    "members": Shape(long_list, 100_000),
    "graphs": Shape(many_graphs, 100_000),
    "versions": Shape(one_file, 1000, has_history=True),
}


def measure(shape: Shape, size: int, folder: Path, processor: bool) -> dict[str, tuple[float, float]]:
    def run(*arguments: object) -> tuple[float, float]:
        timing = timed(STOOK, *arguments, cwd=folder)
        return timing.processor if processor else timing.seconds, timing.megabytes

    (folder / "stook.yaml").write_text(json.dumps({"sources": shape.write(folder, size, "first")}, indent=1))
    found = {"first sync": run("sync")}
    with stook.open(folder) as project:
        for version in range(size * shape.has_history):
            shape.write(folder, size, f"version {version}")
            project.sync()
    found["no change"] = run("sync")
    shape.write(folder, size, "second")
    found["one change"] = run("sync")
    return found | {
        "status": run("status"),
        "diff": run("diff", "s0"),
        "why": run("why", shape.entity),
        "query": run("query", "SELECT * { ?s ?p ?o } LIMIT 5"),
        "export": run("export", "-o", "all.nq"),
        "verify": run("verify"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"Default: all of {', '.join(SHAPES)}.")
    parser.add_argument("--scale", type=float, default=1, help="of both sizes")
    parser.add_argument("--processor", action="store_true", help="give processor seconds, for a machine that is busy")
    options, header = parser.parse_args(), ""
    for name in options.shapes or SHAPES:
        larger = round(SHAPES[name].size * options.scale)
        for size in (larger // 10, larger):
            with tempfile.TemporaryDirectory() as folder:
                found = measure(SHAPES[name], size, Path(folder), options.processor)
            if not header:
                print(header := f"| seconds | {' | '.join(found)} | most MB |\n|---" + "|--:" * (len(found) + 1) + "|")
            cells = " | ".join(f"{seconds:.2f}" for seconds, _ in found.values())
            print(
                f"| {size:,} {name} | {cells} | {max(megabytes for _, megabytes in found.values()):.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
