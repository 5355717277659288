"""The ``annotate`` step."""

import pytest

from clinic import DISEASES, SIGNS, term
from stook.annotation import finder

TEXTS = """:a :text "No ataxia, but \\"focal seizures\\"\\n and epilepsy."@en ; :other "Anemia" .
    :b :text "Anaemia", :Ataxia, "" ."""


def annotating(project, **options):
    project.write("signs.obo", SIGNS), project.write("diseases.obo", DISEASES), project.turtle("a.ttl", TEXTS)
    step = {"use": "annotate", "text": "e:text", "predicate": "e:about", **options}
    signs, diseases = {"from": "signs.obo", "ontology": "S"}, {"from": "diseases.obo", "ontology": "D"}
    return project.configure({"store": False}, a={"from": "a.ttl", "steps": [step]}, signs=signs, diseases=diseases)


def about(project):
    quads = (line.split() for line in project.export("a") if "/about>" in line)
    return sorted(f"{subject[10:-1]} {concept.rpartition('/')[2][:-1]}" for subject, _, concept, *_ in quads)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["a D_1", "a S_13", "a S_2", "b S_6"]),
        ({"ontologies": "D"}, ["a D_1"]),
        ({"ontologies": ["S"], "skip_negated": True, "nested": True}, ["a S_1", "a S_2", "b S_6"]),
        ({"text": ["e:other", "e:text"], "exact": True}, ["a D_1", "a S_13", "a S_6"]),
        ({"semantic_types": ["T047"]}, ["a S_2"]),
        ({"text": "e:nothing"}, []),
    ],
)
def test_options(project, options, expected):
    annotating(project, **options).sync()
    assert about(project) == expected


def test_only_what_changed_is_annotated(project, monkeypatch, tmp_path):
    annotating(project, ontologies=["S"]).sync()
    read, find = [], finder.find_mentions
    monkeypatch.setattr(
        finder, "find_mentions", lambda texts, *more: read.extend(texts.to_pylist()) or find(texts, *more)
    )
    project.turtle("a.ttl", f'{TEXTS} :c :text "A limp" .')
    project.write("diseases.obo", DISEASES + term("D:9", "Limp"))
    project.sync()
    assert read == ["A limp"]
    project.write("signs.obo", SIGNS.replace("name: Ataxia", "name: Limp"))
    project("sync", "signs")
    assert about(project) == ["a S_2", "b S_6", "c S_13"]
    fresh = project.fresh_copy(tmp_path / "fresh")
    fresh.sync()
    assert sorted(fresh.export("a")) == sorted(project.export("a"))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"ontologies": "SS"}, "No ontology 'SS' is indexed. Did you mean 'S'?"), ({"text": "x:y"}, "prefix 'x'")],
)
def test_a_wrong_option_fails_the_source(project, options, message):
    assert message in annotating(project, **options)("sync", code=1).err
