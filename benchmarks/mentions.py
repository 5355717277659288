"""Scores ``stook annotate`` against corpora that people have labelled."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import stook
from stook.annotation.options import AnnotateOptions


@dataclass(frozen=True)
class Corpus:
    name: str
    acronym: str
    root: str | None = None  # only what lies below it is labelled
    nested: bool = False


CORPORA = [
    Corpus("gsc-plus-206", "HP", "HP:0000118", nested=True),
    Corpus("craft-cl-dev", "CL", "CL:0000000"),
    Corpus("craft-uberon-dev", "UBERON"),
]


def documents(data: Path, name: str) -> list[dict]:
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return list(map(json.loads, lines))


def synced(folder: Path, data: Path, corpus: Corpus):
    ontology = {"acronym": corpus.acronym, "roots": [corpus.root] if corpus.root else []}
    source = {"from": str(data / f"{corpus.acronym.lower()}.obo.gz"), "ontology": ontology}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "stook.yaml").write_text(json.dumps({"store": False, "sources": {"ontology": source}}))
    project = stook.open(folder)
    assert project.sync().exit_code == 0
    return project


def f1_scores(project, data: Path, corpus: Corpus, *, exact: bool = False) -> tuple[float, float]:
    """Micro-averaged: of each document's set of concepts, and of mentions with their exact spans."""
    labelled = documents(data, corpus.name)
    found = project.annotate([each["text"] for each in labelled], AnnotateOptions(nested=corpus.nested, exact=exact))
    ids = sorted({mention["concept"] for each in labelled for mention in each["mentions"]})
    current = {name: each.concept for name, each in zip(ids, project.concepts(ids), strict=True)}
    counted = {each.concept for each in project.descendants(corpus.root).relatives} if corpus.root else None

    def spans(mentions: list[list[dict]]) -> set[tuple]:
        rows = {
            (number, current.get(each["concept"], each["concept"]), each["start"], each["end"])
            for number, document in enumerate(mentions)
            for each in document
        }
        return {row for row in rows if counted is None or row[1] in counted}

    def f1(gold: set, ours: set) -> float:
        return 2 * len(gold & ours) / (len(gold) + len(ours))

    gold, ours = spans([each["mentions"] for each in labelled]), spans(found)
    return f1({row[:2] for row in gold}, {row[:2] for row in ours}), f1(gold, ours)
