"""Times ``stook map`` beside Morph-KGC, on one mapping and the same data, for each kind of input.

The two take turns, so that a machine whose speed drifts treats both alike. ``make bench`` runs this.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

import psycopg

from campus import Campus
from timing import Timing, median, print_header, print_row, timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import Postgres

STOOK = Path(sys.executable).with_name("stook")
FOR_CSV = Path(__file__).with_name("campus.rml.ttl").read_text()
_SOURCE = re.compile(r'rml:logicalSource \[ rml:source "(\w+)\.csv".*?\]')


def _with_source(template: str) -> str:
    return _SOURCE.sub(f"rml:logicalSource [ {template} ]", FOR_CSV)


MAPPINGS = {
    "CSV": FOR_CSV,
    "JSON": _with_source(r'rml:source "\1.json" ; rml:referenceFormulation ql:JSONPath ; rml:iterator "$.\1[*]"'),
    "XML": _with_source(r'rml:source "\1.xml" ; rml:referenceFormulation ql:XPath ; rml:iterator "/\1/row"'),
    "PostgreSQL": _SOURCE.sub(r'rr:logicalTable [ rr:tableName "\1" ]', FOR_CSV).replace("rml:reference", "rr:column"),
    "joins and functions": Path(__file__).with_name("campus-functions.rml.ttl").read_text(),
}


def write_inputs(campus: Campus, folder: Path, database: str) -> None:
    campus.write(folder)
    for name, header, rows in campus.tables():
        columns = header.split(",")
        with (folder / f"{name}.json").open("w") as as_json, (folder / f"{name}.xml").open("w") as as_xml:
            as_json.write(f'{{"{name}": [')
            as_xml.write(f"<{name}>\n")
            for number, row in enumerate(rows):
                record = dict(zip(columns, row, strict=True))
                as_json.write(",\n" * bool(number) + json.dumps(record, ensure_ascii=False))
                as_xml.write(
                    f"<row>{''.join(f'<{key}>{escape(cell)}</{key}>' for key, cell in record.items() if cell)}</row>\n"
                )
            as_json.write("]}\n")
            as_xml.write(f"</{name}>\n")
        with psycopg.connect(database) as db:
            db.execute(f"CREATE TABLE {name} ({', '.join(f'{column} text' for column in columns)})")
            with db.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write((folder / f"{name}.csv").read_bytes())


class Bench:
    def __init__(self, folder: Path, kind: str, database: str) -> None:
        self.folder, self.database = folder, database if kind == "PostgreSQL" else ""
        (folder / "m.ttl").write_text(MAPPINGS[kind])
        source = f"db_url={database.replace('postgresql', 'postgresql+psycopg')}\n" if self.database else ""
        settings = f"[CONFIGURATION]\noutput_file=peer.nt\nlogging_level=ERROR\n[campus]\nmappings=m.ttl\n{source}"
        (folder / "morph.ini").write_text(settings)

    def ours(self, **environment: str) -> Timing:
        flags = ["--database", self.database] if self.database else []
        command = STOOK, "map", "m.ttl", "-o", "ours.nq", "--encode-non-ascii", *flags
        return timed(*command, cwd=self.folder, **environment)

    def peer(self, python: Path) -> Timing:
        return timed(python, "-m", "morph_kgc", "morph.ini", cwd=self.folder)

    def statements(self, name: str) -> set[bytes]:
        """Without backslashes: the peer writes one before an apostrophe, and none in a function's result."""
        with (self.folder / name).open("rb") as file:
            return {line.replace(b"\\", b"").rstrip(b" .\n") for line in file}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python that has morph-kgc and psycopg")
    parser.add_argument("--people", type=int, nargs="*", default=[1_800, 18_000, 180_000])
    parser.add_argument("--bounded", type=int, nargs="*", default=[1_800_000], help="sizes to run in 512 MB")
    parser.add_argument("--kinds", nargs="*", default=list(MAPPINGS), choices=list(MAPPINGS))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with Postgres() as server:
        for people in [*options.people, *options.bounded]:
            with tempfile.TemporaryDirectory() as folder:
                database = server.new_place()["STOOK_DATABASE_URL"]
                write_inputs(Campus(people, seed=2), Path(folder), database)
                print_header(f"{people:,} people")
                for kind in options.kinds:
                    bench = Bench(Path(folder), kind, database)
                    if people in options.bounded:
                        print_row(f"{kind}, `STOOK_MEMORY=512MB`", bench.ours(STOOK_MEMORY="512MB"))
                        continue
                    pairs = [(bench.ours(), bench.peer(options.peer_python.absolute())) for _ in range(options.rounds)]
                    ours, theirs = bench.statements("ours.nq"), bench.statements("peer.nt")
                    assert ours == theirs, (
                        len(ours),
                        len(theirs),
                        min(ours - theirs or [b""]),
                        min(theirs - ours or [b""]),
                    )
                    print_row(
                        f"{kind}, {len(ours):,} triples", *(median(list(side)) for side in zip(*pairs, strict=True))
                    )


if __name__ == "__main__":
    main()
