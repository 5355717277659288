"""The annotator's quality, and its speed beside flashtext and OAK. STOOK_TEST_DATA names the folder of real inputs."""

import argparse
import gzip
import itertools
import json
import os
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import grpc

sys.path.append(str(Path(__file__).parent.parent / "tests"))  # for its way to start a server

from mentions import CORPORA, documents, f1_scores, synced
from stook.proto.v1.annotator_pb2 import AnnotateRequest
from stook.proto.v1.annotator_pb2_grpc import AnnotatorServiceStub
from suites import TOKEN, Suite
from support import STOOK, Project
from timing import median, print_header, print_row, timed

ARTICLE_BYTES = 50_000_000
FLASHTEXT = """
import json, re, sys, flashtext
matcher = flashtext.KeywordProcessor()
for stanza in open("hp.obo").read().split("[Term]\\nid: ")[1:]:
    for label, synonym in re.findall(r'^name: (.*)|^synonym: "(.*?)"', stanza, re.MULTILINE):
        matcher.add_keyword(label or synonym, stanza[:10])
with open("peer.jsonl", "w") as output:
    for document in map(json.loads, open(sys.argv[1])):
        found = matcher.extract_keywords(document["text"], span_info=True)
        mentions = [{"start": start, "end": end, "concept": concept} for concept, start, end in found]
        print(json.dumps({"id": document["id"], "mentions": mentions}), file=output)
"""
OAK = "import oaklib, sys; assert oaklib.get_adapter(sys.argv[1] + ':hp.obo').label('HP:0001250') == 'Seizure'"


def quality(folder: Path, data: Path, _: Path) -> None:
    print("\n| F1 | of documents | of mentions | with --exact: of documents | of mentions |\n|---|--:|--:|--:|--:|")
    for corpus in CORPORA:
        with synced(folder / corpus.name, data, corpus) as project:
            scores = (*f1_scores(project, data, corpus), *f1_scores(project, data, corpus, exact=True))
        print(f"| {corpus.name} | {' | '.join(f'{score:.3f}' for score in scores)} |", flush=True)


def with_hpo(folder: Path, data: Path, **settings: object) -> Project:
    project = Project(folder).configure(settings, hp={"from": "hp.obo", "ontology": "HP"})
    project.write("hp.obo", gzip.decompress((data / "hp.obo.gz").read_bytes()))
    return project


def write_articles(path: Path, data: Path, *, renamed: bool) -> None:
    """The articles, repeated. With ``renamed``, each copy has numbers and gene names of its own, as new ones would."""
    articles = documents(data, "craft-cl-dev")
    with path.open("w", encoding="utf-8") as file:
        for number, article in enumerate(itertools.cycle(articles)):
            if file.tell() > ARTICLE_BYTES:
                return
            text = re.sub(r"\d\b", rf"\g<0>{number}", article["text"]) if renamed else article["text"]
            print(json.dumps({"id": number, "text": text}, ensure_ascii=False), file=file)


def throughput(folder: Path, data: Path, peer: Path) -> None:
    with_hpo(folder, data, store=False)("sync")
    print_header("50 MB of articles and HPO, beside flashtext")
    for what, renamed in (("repeated", False), ("repeated, with new words in each copy", True)):
        write_articles(folder / "in.jsonl", data, renamed=renamed)
        ours, theirs = [], []
        for _ in range(3):
            ours.append(timed(STOOK, "annotate", "in.jsonl", "-o", "out.jsonl", cwd=folder))
            theirs.append(timed(peer, "-c", FLASHTEXT, "in.jsonl", cwd=folder))
        print_row(what, median(ours), median(theirs))


def first_use(folder: Path, data: Path, peer: Path) -> None:
    print_header("from hp.obo to a first mention, beside OAK loading it")
    ours, theirs = {True: [], False: []}, {"pronto": [], "simpleobo": []}  # OAK takes the first unless it is told
    for _ in range(3):
        for store, timings in ours.items():
            shutil.rmtree(with_hpo(folder, data, store=store).folder / ".stook", ignore_errors=True)
            timings.append(timed(STOOK, "sync", cwd=folder) + timed(STOOK, "annotate", "--text", "fever", cwd=folder))
        for adapter, timings in theirs.items():
            timings.append(timed(peer, "-c", OAK, adapter, cwd=folder))
    for store, adapter in itertools.product(ours, theirs):
        print_row(f"store: {str(store).lower()}; OAK's {adapter}", median(ours[store]), median(theirs[adapter]))


def latency(folder: Path, data: Path, _: Path) -> None:
    project = with_hpo(folder / "project", data, store=False)
    project("sync")
    abstracts = [each["text"] for each in documents(data, "gsc-plus-206")]
    empty, full = [], []
    with redirect_stdout(None), Suite(project, folder) as suite:
        call = AnnotatorServiceStub(grpc.insecure_channel(f"127.0.0.1:{suite.gateway.grpc_port}")).Annotate
        for abstract in abstracts * 10:
            for text, seconds in (("", empty), (abstract, full)):
                started = time.perf_counter()
                call(AnnotateRequest(text=text), metadata=[("authorization", f"Bearer {TOKEN}")])
                seconds.append(time.perf_counter() - started)
    first, second = statistics.median(full) * 1000, statistics.median(empty) * 1000
    print("\n| gRPC | an abstract, ms | an empty text, ms | time, relative |\n|---|--:|--:|--:|")
    print(f"| median call | {first:.2f} | {second:.2f} | {first / second:.2f} |", flush=True)


def write_ontology(path: Path, concepts: int) -> None:
    """Two terms for each concept, and a second parent for one in ten."""
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices("abcdefghiklmnoprstu", k=chance.randint(4, 11))) for _ in range(100_000)]
    with path.open("w") as file:
        for number in range(concepts):
            label, synonym = (" ".join(chance.choices(vocabulary, k=chance.randint(2, 5))) for _ in range(2))
            parents = {number // 5, chance.randrange(number // 5 + 1) if number % 10 == 0 else number // 5} - {number}
            links = "".join(f"is_a: X:{parent}\n" for parent in parents)
            file.write(f'[Term]\nid: X:{number}\nname: {label}\nsynonym: "{synonym}" EXACT []\n{links}\n')


def growth(folder: Path, *_: Path) -> None:
    print(
        "\n| concepts | terms | ancestors | sync, s | of that the index, s | MB | annotate, s |"
        "\n|--:|--:|--:|--:|--:|--:|--:|"
    )
    for concepts in (250_000, 500_000, 1_000_000):
        project = Project(folder / str(concepts)).configure({"store": False}, x={"from": "x.obo", "ontology": "X"})
        write_ontology(project.folder / "x.obo", concepts)
        whole, index = (timed(STOOK, "sync", *more, cwd=project.folder) for more in ([], ["--from-stage", "index"]))
        opening = timed(STOOK, "annotate", "--text", "one word", cwd=project.folder)
        [size] = project("ontology", "list", "--json").json["ontologies"]
        figures = f"{whole.seconds:.1f} | {index.seconds:.1f} | {index.megabytes:.0f} | {opening.seconds:.2f}"
        print(f"| {concepts:,} | {size['terms']:,} | {size['ancestors']:,} | {figures} |", flush=True)
        shutil.rmtree(project.folder)


def main() -> None:
    measures = {each.__name__: each for each in (quality, throughput, first_use, latency, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="an interpreter that has flashtext and OAK")
    parser.add_argument("--only", choices=measures, action="append")
    arguments, data = parser.parse_args(), os.environ.get("STOOK_TEST_DATA")
    if not data:
        print("Without STOOK_TEST_DATA, only growth is measured.")
    for name in (arguments.only or measures) if data else ["growth"]:
        with tempfile.TemporaryDirectory() as folder:
            measures[name](Path(folder), Path(data or "", "ontologies").absolute(), arguments.peer_python.absolute())


if __name__ == "__main__":
    main()
