"""The index stage, and the commands that look into it."""

import gzip
import io
import json
import random
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

import stook
from clinic import clinic, found, listed, obo, of_type, term, with_ontology
from stook.arrays import offsets
from stook.errors import StookError
from stook_services.annotator import closure, mgrep
from stook_services.annotator.service import AnnotatorService

FEVER, RASH = term("T:1", "fever"), term("T:2", "rash", "is_a: T:1")


@pytest.fixture
def steps(monkeypatch):
    """The parts of the index stage that are done, each with the statuses that are shown meanwhile."""
    done, index = [], AnnotatorService.index

    def watched(self, task):
        with stook.open(self._site.project) as app:
            done.append([each.status for each in app.ontologies().ontologies])
        return index(self, task)

    monkeypatch.setattr(AnnotatorService, "index", watched)
    return done


def test_statuses_follow_the_steps_and_only_a_change_rebuilds(project, steps):
    with_ontology(project, obo(FEVER, RASH))
    assert listed(project, "status", "stage", "serving") == [(3, "ready to load", None)]
    assert "No ontology is indexed" in project("annotate", "--text", "fever", code=1).err
    project.sync("--dry-run")
    assert steps == []
    project.sync()
    assert steps == [[3], [11], [21]]
    assert listed(project, "status", "concepts", "terms", "relations", "errors") == [(28, 2, 2, 1, 0)]

    project.write("t.obo", obo(RASH, FEVER))
    project.sync(), project.sync("--force")
    assert len(steps) == 3
    project.sync("--from-stage", "index")
    assert steps[3:] == [[11], [21]]


@pytest.mark.parametrize(("to", "then"), [(3, [[11], [21]]), (14, [[21]])])
def test_a_reset_is_made_good_by_the_next_sync(project, steps, to, then):
    with_ontology(project, obo(FEVER)).sync()
    project("ontology", "reset", "T", "--to", to)
    assert (listed(project, "status"), found(project, "fever")) == ([(to,)], ["T:1"])
    assert project.change() == ("unchanged", 0, 0)
    assert (steps[3:], listed(project, "status")) == (then, [(28,)])


def test_an_idle_sync_of_ontologies_imports_nothing_heavy(synced_clinic):
    script = "import stook, sys; assert not stook.open(sys.argv[1]).sync().exit_code; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, synced_clinic.folder], text=True).split()
    assert {"duckdb", "numpy", "pyarrow", "rdflib", "httpx", "lxml", "rich"}.isdisjoint(modules)


def test_a_critical_error_leaves_the_former_index_serving(project):
    with_ontology(project, obo(FEVER, RASH), ontology={"acronym": "T", "roots": "T:1"}).sync()
    project.write("t.obo", obo(term("T:3", "cough")))
    assert project.change(code=1)[0] == "changed"
    [error] = project.errors()
    assert (error["kind"], error["file"]) == ("ontology", "ontology T")
    assert "The root 'T:1' is not in the ontology" in error["message"]
    assert (listed(project, "status", "version", "serving"), found(project, "rash cough")) == ([(99, 2, 1)], ["T:2"])
    project.sync(code=1)
    assert project.errors() == [error]

    project("ontology", "reset", "T", "--to", "14")
    assert listed(project, "status", "errors") == [(14, 0)]
    with_ontology(project, obo(term("T:3", "cough"))).sync()
    assert found(project, "rash cough") == ["T:3"]

    project.write("t.obo", "Not found")
    project.sync(code=1)
    assert (listed(project, "status"), found(project, "cough")) == ([(99,)], ["T:3"])


def test_lesser_errors_are_queued_while_the_rest_loads(project):
    with_ontology(project, obo(term("T:1", "fever", "is_a: T:7", of_type("T999")), RASH)).sync(code=1)
    assert listed(project, "status", "relations", "errors") == [(28, 1, 2)]
    assert found(project, "fever") == ["T:1"]
    project.sync(code=1)
    assert [each["message"].partition(".")[0] for each in project.errors()] == [
        "The parent T:7 of T:1 is not in the ontology",
        "The semantic type T999 of T:1 is unknown",
    ]
    project.edit("t.obo", "T999", "T184")
    assert project.sync(code=1)["errors"] == 1
    project("errors", "dismiss")
    project.sync("--from-stage", "index")


def test_an_interrupted_index_is_built_by_the_next_sync(project):
    with_ontology(project, obo(FEVER))
    with mock.patch.object(AnnotatorService, "_hierarchy", side_effect=KeyboardInterrupt):
        project("sync", code=130)
    assert listed(project, "status", "serving") == [(14, None)]
    assert project.change() == ("unchanged", 0, 0)
    assert found(project, "fever") == ["T:1"]


def test_an_index_goes_with_its_setting_or_its_source(project):
    clinic(project).sync()
    project.configure({"store": False}, signs="signs.obo", renamed={"from": "diseases.obo", "ontology": "D"}).sync()
    assert listed(project, "source", "serving") == [("diseases", None), ("renamed", 1), ("maps", 1)]
    project.sync("--prune")
    assert listed(project, "source") == [("renamed",)]
    assert found(project, "ataxia, epilepsy") == ["D:1"]


def test_an_ontology_without_concepts_is_flagged(project):
    with_ontology(project, obo()).sync()
    assert "T: It has no concepts" in project("ontology", "list").out
    assert found(project, "fever") == found(project, "fever", "--exact") == []


@pytest.mark.parametrize(
    ("ontology", "words"),
    [("a b", "An acronym has"), ({"acronym": "A", "root": []}, "Did you mean 'roots'"), ("T", "has the acronym T too")],
)
def test_wrong_settings(project, ontology, words):
    project.configure(a={"from": "a.obo", "ontology": ontology}, t={"from": "t.obo", "ontology": "T"})
    assert words in project("sync", code=2).err


def test_the_closure_is_that_of_a_plain_search(monkeypatch):
    monkeypatch.setattr(closure, "_CONCEPTS_AT_ONCE", 64)
    chance, count = random.Random(2), 200
    links = np.array(sorted({(chance.randrange(count), chance.randrange(count)) for _ in range(260)}))
    built = closure.closure(offsets(links[:, 0], count), links[:, 1], 1 << 30)
    for concept in range(count):
        expected, level = {}, {concept}
        for distance in range(1, count + 1):
            level = set(links[np.isin(links[:, 0], list(level)), 1].tolist()) - expected.keys()
            expected |= dict.fromkeys(sorted(level), distance)
            if not level:
                break
        rows = slice(*built["ancestors_at"][concept : concept + 2])
        assert list(zip(built["ancestors"][rows], built["distances"][rows], strict=True)) == list(expected.items())
    with pytest.raises(StookError, match="STOOK_MEMORY"):
        closure.closure(offsets(links[:, 0], count), links[:, 1], 1000)


def test_ancestors(synced_clinic):
    def ancestors(*arguments):
        report = synced_clinic("ontology", "ancestors", *arguments, "--json").json
        return [(each["concept"], each["distance"]) for each in report["relatives"]]

    assert ancestors("S:3") == [("S:2", 1), ("S:4", 1), ("S:0", 2), ("S:1", 2)]
    assert ancestors("http://purl.obolibrary.org/obo/S_3", "--levels", 1) == [("S:2", 1), ("S:4", 1)]
    assert ancestors("S:900") == ancestors("S:901") == [("S:0", 1)]
    assert "no concept 'S:3' in D" in synced_clinic("ontology", "ancestors", "S:3", "--ontology", "D", code=2).err


def test_paths_are_paged_and_cycles_do_not_hang(project):
    def below(name, *parents):
        return term(f"T:{name}", f"term {name}", *(f"is_a: T:{parent}" for parent in parents))

    def paths(name, *options):
        report = project("ontology", "paths", f"T:{name}", *options, "--json").json
        return [" ".join(path).replace("T:", "") for path in report["paths"]], report["next_offset"]

    ladder = [below(f"{side}{n}", *(f"{up}{n - 1}" for up in "lr" if n)) for n in range(50) for side in "lr"]
    knot = [below(f"k{n}", *(f"k{other}" for other in range(20))) for n in range(20)]
    with_ontology(project, obo(below("top"), below("a", "b"), below("b", "a", "top"), *ladder, *knot)).sync()
    assert paths("a") == (["a b top"], None)
    assert paths("b") == (["b top"], None)
    assert paths("top", "--to", "leaf") == (["top b a"], None)
    assert paths("l2", "--limit", 3) == (["l2 l1 l0", "l2 l1 r0", "l2 r1 l0"], 3)
    assert paths("l2", "--offset", 3) == (["l2 r1 r0"], None)
    for name, length in (("l49", 50), ("k0", 20)):
        page, following = paths(name, "--limit", 5)
        assert ([len(set(path.split())) for path in page], following) == ([length] * 5, 5)


def test_the_dictionary_is_mgreps(project, tmp_path, monkeypatch):
    protocol = term("T:1", "Experimental protocol", 'synonym: "experimental PROTOCOL" EXACT []', of_type("T170"))
    plan = term("T:2", "plan", 'synonym: "experimental\\tprotocol" BROAD []', 'synonym: "go" EXACT []')
    with_ontology(project, obo(protocol, plan)).sync()
    monkeypatch.setattr(mgrep, "TERMS_PER_FILE", 1)
    project("ontology", "dictionary", folder := tmp_path / "out")
    assert (folder / "dictionary-1.txt").read_text() == "4756335899466655033\tEXPERIMENTAL PROTOCOL\n"
    number, text = (folder / "dictionary-2.txt").read_text().split()
    header, *rows = (line.split("\t") for line in (folder / "concepts.tsv").read_text().splitlines())
    assert (text, header[0]) == ("PLAN", "id")
    assert {(row[0], row[2], *row[4:]) for row in rows} == {
        ("4756335899466655033", "T:1", "PREF", "T170"),
        ("4756335899466655033", "T:2", "SYN", ""),
        (number, "T:2", "PREF", ""),
    }
    monkeypatch.undo()
    project("ontology", "dictionary", folder)
    assert sorted(each.name for each in folder.iterdir()) == ["concepts.tsv", "dictionary-1.txt"]


def test_annotate_reads_files_and_accounts_for_every_line(synced_clinic, tmp_path, monkeypatch):
    ataxia = [{"start": 3, "end": 9, "concept": "S:13"}]
    lines = b'\xef\xbb\xbf{"id": 7, "text": "ab ataxia"}\r\n\r\n{"id": "b"}\n{"text": ""}\n'
    (tmp_path / "in.jsonl.gz").write_bytes(gzip.compress(lines))
    outcome = synced_clinic("annotate", tmp_path / "in.jsonl.gz", "-o", tmp_path / "out", code=1)
    assert "in.jsonl.gz, line 3: Object missing required field `text`" in outcome.err
    written = list(map(json.loads, (tmp_path / "out").read_text().splitlines()))
    assert written == [{"id": 7, "mentions": ataxia}, {"id": 4, "mentions": []}]

    (tmp_path / "in.txt").write_bytes("é\r\nataxia".encode("utf-16"))
    assert synced_clinic("annotate", tmp_path / "in.txt").json == {"id": "in.txt", "mentions": ataxia}
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"ab ataxia")))
    assert synced_clinic("annotate").json == {"id": "-", "mentions": ataxia}
    assert synced_clinic("annotate", "--text", "").json == {"id": "text", "mentions": []}


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["annotate", "missing.txt"], 1, "missing.txt: The file cannot be read"),
        (["annotate", "a.txt", "--text", "a"], 2, "either a FILE or --text"),
        (["annotate", "--text", "a", "--ontology", "s"], 2, "Did you mean 'S'"),
        (["annotate", "--text", "a", "--semantic-type", "T999"], 2, "no UMLS semantic type"),
        (["ontology", "reset", "S", "--to", "21"], 2, "status 3"),
        (["ontology", "reset", "X"], 2, "No ontology 'X'"),
        (["ontology", "paths", "S:1", "--offset", "1000000"], 2, "first 1,000,000 paths"),
        (["ontology", "ancestors"], 2, "Write one of"),
    ],
)
def test_wrong_calls(synced_clinic, arguments, code, words):
    assert words in synced_clinic(*arguments, code=code).err


def test_every_named_ontology_counts(synced_clinic):
    both = ("--ontology", "D", "--ontology", "S", "--json")
    for verb in ("ancestors", "descendants", "paths"):
        assert synced_clinic("ontology", verb, "S:2", *both).json["ontology"] == "S"
    assert [each["acronym"] for each in synced_clinic("ontology", "list", *both).json["ontologies"]] == ["D", "S"]
    assert "There is no ontology 'X'" in synced_clinic("ontology", "list", "--ontology", "X", code=2).err
    assert "takes no --ontology" in synced_clinic("ontology", "offers", *both, code=2).err


def test_the_dictionary_needs_a_folder(synced_clinic):
    assert "Name a folder" in synced_clinic("ontology", "dictionary", synced_clinic.folder / "stook.yaml", code=1).err


def test_reset_tells_of_an_ontology_that_never_loaded(project):
    with_ontology(project, "<html>").sync(code=1)
    assert "T has status 99" in project("ontology", "reset", "T", code=1).err
