"""Times the same operations through each interface that offers them, on a small campus and a large one."""

import argparse
import io
import json
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path

import grpc

sys.path.append(str(Path(__file__).parent.parent / "tests"))

import stook
from campus import Campus
from stook.proto.v1.annotator_pb2 import AnnotateRequest
from stook.proto.v1.annotator_pb2_grpc import AnnotatorServiceStub
from stook.proto.v1.loader_pb2 import QueryRequest
from stook.proto.v1.loader_pb2_grpc import LoaderServiceStub
from suites import TOKEN, Suite
from support import ROOT, STOOK, Project
from timing import timed

ENTITY = "http://campus.example/dept/Physics%200"
ONE = f"SELECT * {{ <{ENTITY}> ?p ?o }}"
ALL = "SELECT * { ?person foaf:familyName ?name }"
TEXT = "Slow light in cold gases was seen again, with no harvest records to speak of. " * 20
OPERATIONS: dict[str, tuple[list[str], Callable[[stook.Stook], object]]] = {
    "sync, 1% changed": (["sync"], lambda project: project.sync().raise_for_status()),
    "sync, no change": (["sync"], lambda project: project.sync().raise_for_status()),
    "status": (["status"], lambda project: project.status()),
    "diff": (["diff", "hr"], lambda project: project.diff("hr")),
    "why": (["why", ENTITY], lambda project: project.why(ENTITY)),
    "search": (["search", "physics"], lambda project: project.search("physics")),
    "query, one entity": (["query", ONE, "--format", "tsv"], lambda project: project.query(ONE).arrow()),
    "query, all people": (["query", ALL, "--format", "tsv"], lambda project: project.query(ALL).arrow()),
    "annotate": (["annotate", "--text", TEXT], lambda project: project.annotate(TEXT)),
    "export": (["export", "-o", "all.nq"], lambda project: project.export(output=io.BytesIO())),
}


def new_project(folder: Path, campus: Campus) -> Project:
    campus.write(folder / "exports")
    for file in (Path(__file__).with_name("campus.rml.ttl"), ROOT / "examples/university/fields.obo"):
        shutil.copy(file, folder)
    hr = {"from": "exports", "format": {"use": "rml", "mapping": "campus.rml.ttl"}}
    sources = {"hr": hr, "fields": {"from": "fields.obo", "ontology": "FIELD"}}
    (project := Project(folder)).write("stook.yaml", json.dumps({"sources": sources}))
    project.sync()
    return project


def over_grpc(suite: Suite) -> dict[str, Callable[[], object]]:
    channel, token = (
        grpc.insecure_channel(f"127.0.0.1:{suite.gateway.grpc_port}"),
        [("authorization", f"Bearer {TOKEN}")],
    )
    query, annotate = LoaderServiceStub(channel).Query, AnnotatorServiceStub(channel).Annotate
    return {
        "query, one entity": lambda: list(query(QueryRequest(query=ONE, formats=["tsv"]), metadata=token)),
        "query, all people": lambda: list(query(QueryRequest(query=ALL, formats=["tsv"]), metadata=token)),
        "annotate": lambda: annotate(AnnotateRequest(text=TEXT), metadata=token),
    }


def seconds(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def measure(folder: Path, people: int, turns: int) -> None:
    campus = Campus(people)
    project, columns = new_project(folder / "project", campus), {}

    def column(taken: Callable[[str], float], names: Iterable[str] = OPERATIONS) -> dict[str, float]:
        def turn(name: str) -> float:
            if "changed" in name:
                campus.churn(0.01)
                campus.write(project.folder / "exports")
            return taken(name)

        return {name: statistics.median(turn(name) for _ in range(turns)) for name in names}

    def by_command(**environment: str) -> dict[str, float]:
        return column(lambda name: timed(STOOK, *OPERATIONS[name][0], cwd=project.folder, **environment).seconds)

    columns["command"] = by_command()
    with stook.open(project.folder) as opened:
        columns["Python"] = column(lambda name: seconds(OPERATIONS[name][1], opened))
    with redirect_stdout(None), Suite(project, folder) as suite, stook.open(suite.url, token=TOKEN) as remote:
        columns["command, over HTTP"] = by_command(**project.environment)
        columns["Python, over HTTP"] = column(lambda name: seconds(OPERATIONS[name][1], remote))
        calls = over_grpc(suite)
        columns["gRPC"] = column(lambda name: seconds(calls[name]), calls)
        triples = sum(each.quads for each in remote.status().sources)
    print(f"\n| {triples:,} triples, ms | {' | '.join(columns)} |\n|---" + "|--:" * len(columns) + "|")
    for name in OPERATIONS:
        cells = (f"{each[name] * 1000:,.0f}" if name in each else "" for each in columns.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="*", default=[1800, 180_000])
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    for people in options.people:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), people, options.turns)


if __name__ == "__main__":
    main()
