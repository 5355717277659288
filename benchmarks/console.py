"""Times each page of the console on the example project and on a large one, in turns."""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))

import people
from annotate import write_ontology
from campus import Campus
from linked_sources import write_project
from stook.plugin.host import Plugins
from stook.project.environment import memory_limit
from stook.runs.site import Site
from stook_services.app import warming
from stook_services.app.indexes.cache import Cache
from stook_services.app.indexes.following import Commit
from suites import Suite
from support import ROOT, Project

EXAMPLE = ROOT / "examples/university"
TEXT = "Slow light in cold gases was seen again, with no harvest records to speak of. " * 20
Visit = Callable[[int], str | tuple[str, dict[str, str]]]
"""The address for a turn, with the fields if it is a form's. Later turns ask for other entities and pages."""


def small(folder: Path) -> Project:
    """The example, with a change that the next sync commits."""
    project = Project(shutil.copytree(EXAMPLE, folder))
    project.sync()
    shutil.copytree(folder / "next-export", folder / "exports", dirs_exist_ok=True)
    with (folder / "exports/people.csv").open("a") as table:
        table.write("108,Finn,Oakenshale,finn@example.edu\n")
    return project


def large(folder: Path, campus: Campus, linked: int, concepts: int) -> Project:
    (tables := folder.with_name("tables")).mkdir()
    people.generate(tables, linked, linked, seed=7)
    write_project(tables, folder)
    campus.write(folder / "exports")
    shutil.copy(Path(__file__).with_name("campus.rml.ttl"), folder)
    write_ontology(folder / "fields.obo", concepts)
    settings = json.loads((folder / "stook.yaml").read_text()) | {"store": True}
    settings["sources"]["hr"] = {
        "from": "exports",
        "format": {"use": "rml", "mapping": "campus.rml.ttl"},
        "guard": 0.03,
    }
    settings["sources"]["fields"] = {"from": "fields.obo", "ontology": "FIELD"}
    settings["targets"] = {"portal": {"use": "sparql", "update_url": "http://127.0.0.1:7878/", "publish": "manual"}}
    (project := Project(folder)).write("stook.yaml", json.dumps(settings))
    project.sync()
    campus.churn(0.06)
    campus.write(folder / "exports")
    return project


def shrink(project: Project, share: float) -> None:
    for name in ("people", "positions"):
        lines = (table := project.folder / f"exports/{name}.csv").read_text().split("\n")
        cut = int(len(lines) * (1 - share))
        cut += next(step for step, line in enumerate([*lines[cut:], ""]) if not line.startswith("line "))
        table.write_text("\n".join(lines[: max(cut, 1)]) + "\n")


def visits(suite: Suite, is_large: bool) -> dict[str, Visit]:
    """Commits the change and holds a run, which the pages then show."""
    suite.http.get("/")
    suite.project.sync("hr", "--accept")
    first, changed = suite.runs("hr")[0], suite.runs("hr")[-1]
    shrink(suite.project, 0.05 if is_large else 1)
    held = suite.project.sync("hr", code=3)
    print(f"Change: +{changed['added']:,} -{changed['removed']:,}. Held: -{held['removed']:,}.", file=sys.stderr)
    step = 470 if is_large else 0
    persons = suite.project.select("SELECT ?s { ?s a foaf:Person ; rdfs:label [] ; foaf:givenName [] } LIMIT 40")
    words = ["smith", "ana", "garcia jo", "lect", "physics", "o'brien"] if is_large else ["ana", "lect", "physics"]
    concept = "X:{}" if is_large else "FIELD:{}"
    return {
        "overview": lambda _: "/",
        "history": lambda _: "/console/history",
        "errors": lambda _: "/console/errors",
        "a run's change": lambda turn: f"/console/runs/{changed['id']}?offset={turn * step}",
        "a first version": lambda turn: f"/console/runs/{first['id']}?offset={turn * step}",
        "a held run": lambda turn: f"/console/runs/{held['run']}?offset={turn * step}",
        "before a rollback": lambda turn: f"/console/rollback?source=hr&version=1&offset={turn * step}",
        "review": lambda turn: f"/console/review?offset={turn * is_large}",
        "links": lambda turn: f"/console/review?links=true&offset={turn * step}",
        "decisions": lambda _: "/console/decisions",
        "a target": lambda _: "/console/publish?target=portal",
        "an entity": lambda turn: f"/console/entity?iri={persons[turn % len(persons)][0]}",
        "a class, with its members": lambda _: "/console/entity?iri=foaf:Person",
        "search": lambda turn: f"/console/search?q={words[turn % len(words)]}",
        "SPARQL, all triples": lambda _: ("/console/query", {"query": "SELECT * { ?s ?p ?o }"}),
        "ontologies": lambda _: "/console/ontologies",
        "a concept": lambda turn: f"/console/concept?ontology=FIELD&concept={concept.format(turn % 7)}",
        "annotate": lambda _: ("/console/annotate", {"text": TEXT}),
    }


def wait_for_indexes(project: Project) -> None:
    """Until the gateway has made them all. Nothing is built from here."""
    started = time.monotonic()
    with closing(Site(project.folder, Plugins(), memory_limit())) as site:
        commit = Commit(site)
        for derived in warming.of_the_graph(commit) + warming.of_changes(commit):
            while not Cache(site, keeps=False).read(derived, bool):
                time.sleep(0.25)
            print(f"{derived.name[:14]}: ready {time.monotonic() - started:.1f} s after the last sync", file=sys.stderr)


def milliseconds(suite: Suite, visit: Visit, turn: int) -> float:
    asked, started = visit(turn), time.perf_counter()
    reply = suite.http.get(asked) if isinstance(asked, str) else suite.http.post(asked[0], data=asked[1])
    taken = time.perf_counter() - started
    assert reply.status_code == 200, reply.text
    return taken * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=180_000)
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--pause", type=float, default=10, help="seconds between the last index and the first page")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, size = Path(scratch), options.people
        projects = small(folder / "small/project"), large(folder / "large", Campus(size), size // 9, size // 9)
        suites = [Suite(project, Path(tempfile.mkdtemp(dir=folder))) for project in projects]
        with redirect_stdout(None), suites[0], suites[1]:
            few, many = visits(suites[0], False), visits(suites[1], True)
            wait_for_indexes(projects[1])
            sizes = [
                sum(each["quads"] for each in suite.project("status", "--json").json["sources"]) for suite in suites
            ]
            time.sleep(options.pause)
            times = {
                name: [
                    (milliseconds(suites[0], few[name], turn), milliseconds(suites[1], many[name], turn))
                    for turn in range(options.turns + 1)
                ]
                for name in few
            }
    print(f"\n{sizes[0]:,} triples beside {sizes[1]:,}\n")
    print("| page, ms | first, example | large | ratio | later, example | large | ratio |\n|---" + "|--:" * 6 + "|")
    for name, (first, *later) in times.items():
        pairs = first, [statistics.median(side) for side in zip(*later, strict=True)]
        print(f"| {name} | {' | '.join(f'{one:.1f} | {other:.1f} | {other / one:.2f}' for one, other in pairs)} |")


if __name__ == "__main__":
    main()
