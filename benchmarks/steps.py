"""Times ``stook sync`` with each step: its first run, and a run after 1% of the rows have changed.

A table of people is mapped to ten triples a row. The built-in store is off, as it costs the same with any step.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from timing import timed

STOOK = Path(sys.executable).with_name("stook")
COLUMNS = ["email", "name", "phone", "title", "room", "born", "note"]
MAPPING = {
    "sources": ["people.csv~csv"],
    "s": "e:p$(id)",
    "po": [["a", "e:Person"], ["e:boss", "e:p$(boss)~iri"], ["e:grade", "$(grade)", "xsd:int"]]
    + [[f"e:{name}", f"$({name})"] for name in COLUMNS],
}
SHAPES = """@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix e: <http://e/> .
e:S sh:targetClass e:Person ; sh:property [ sh:path e:name ; sh:minCount 1 ], [ sh:path e:email ; sh:pattern "@" ],
    [ sh:path e:boss ; sh:nodeKind sh:IRI ] ."""
STEPS = {
    "none": None,
    "qualify": {"use": "qualify", "predicate": "e:name", "regex": r"(\w+) (\w+)", "value": "$2, $1"},
    "smush": {"use": "smush", "predicate": "e:email"},
    "construct, one subject": {
        "use": "construct",
        "query": "CONSTRUCT { ?s e:label ?l } { ?s e:name ?n ; e:title ?t BIND (CONCAT(?t, ' ', ?n) AS ?l) }",
    },
    "construct, a join": {"use": "construct", "query": "CONSTRUCT { ?s e:above ?g } { ?s e:boss [ e:grade ?g ] }"},
    "construct, everything": {
        "use": "construct",
        "query": "CONSTRUCT { ?s ?p ?o } { ?s ?p ?o ; e:boss/e:grade ?g }",
        "replace": True,
    },
    "shacl": {"use": "shacl", "shapes": "shapes.ttl"},
}


def write_people(path: Path, count: int, changed: set[int]) -> None:
    """One in ten shares an address with the one before."""
    with path.open("w") as file:
        file.write(f"id,boss,grade,{','.join(COLUMNS)}\n")
        for n in range(count):
            mark = "x" * (n in changed)
            email = f"{mark}{n - (n % 10 == 1)}@e"
            file.write(
                f"{n},{n // 8},{n % 20 + len(mark)},{email},G{n}{mark} F{n},{n * 7},T{n % 9},R{n % 500},{n % 80},N{n}\n"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, default=1_000_000)
    parser.add_argument("--only", nargs="*", default=list(STEPS), choices=list(STEPS))
    options = parser.parse_args()
    count = options.triples // 10
    print(f"| step, on {count * 10:,} triples | first sync, s | MB | 1% changed, s | MB |\n|---|--:|--:|--:|--:|")
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            project, prefixes = Path(folder), {"e": "http://e/"}
            source = {"from": "people.csv", "format": {"use": "rml", "mapping": "m.yml"}}
            sources = {"s": {**source, "steps": list(filter(None, [STEPS[name]]))}}
            (project / "stook.yaml").write_text(json.dumps({"prefixes": prefixes, "store": False, "sources": sources}))
            (project / "m.yml").write_text(json.dumps({"prefixes": prefixes, "mappings": {"m": MAPPING}}))
            (project / "shapes.ttl").write_text(SHAPES)
            cells = []
            for changed in (set(), set(random.Random(1).sample(range(count), count // 100))):
                write_people(project / "people.csv", count, changed)
                timing = timed(STOOK, "sync", cwd=project)
                cells.append(f"{timing.seconds:.2f} | {timing.megabytes:.0f}")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
