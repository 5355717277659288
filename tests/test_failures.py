"""Bad input gets a clear error and loses nothing."""

import gzip
import io
import zipfile

import pytest

from stook.plugin import documents
from stook_services.fetcher import evening
from support import mapped, table, yarrrml

RDF_XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://e/">\n{}\n</rdf:RDF>'
ONE = '<rdf:Description rdf:about="http://e/s"><p>1</p></rdf:Description>'
GOOD = {
    "ttl": "<http://e/s> <http://e/p> 1 .",
    "nt": '<http://e/s> <http://e/p> "1" .\n',
    "rdf": RDF_XML.format(ONE),
    "jsonld": '{"@id": "http://e/s", "http://e/p": 1}',
}


@pytest.mark.parametrize(
    ("extension", "content", "line", "cause"),
    [
        ("ttl", "", 1, "empty"),
        ("ttl", " \n\n", 1, "empty"),
        ("ttl", GOOD["ttl"] + "\n<http://e/s> <http://e/p>", 2, "not valid Turtle"),
        ("ttl", GOOD["ttl"] + "\n\nx:s <http://e/p> 1 .", 3, "prefix x:"),
        ("ttl", b'<http://e/s> <http://e/p>\n"\xe9" .', 2, "UTF-8"),
        ("ttl", gzip.compress(GOOD["ttl"].encode())[:-6], None, "cut off"),
        ("ttl", "<a:s> <a:p> " + "<<( <a:s> <a:p> " * 50_000 + "1" + " )>>" * 50_000 + ".", None, "limit of 200"),
        ("ttl", '<a:s> <a:p> "' + "x" * 17_000_000 + '" .', None, "limit of 16 MB"),
        ("rdf", RDF_XML.format("<T><p>" * 200 + "</p></T>" * 200), 2, "limit of 256 levels"),
        ("nt", GOOD["nt"] + '<http://e/s> <http://e/p> "2', 2, "not valid N-Triples"),
        ("rdf", GOOD["rdf"].removesuffix("</rdf:RDF>"), 3, "cut off"),
        ("rdf", RDF_XML.format(ONE + '\n<rdf:Description rdf:about="a b"/>'), 3, "IRI"),
        ("rdf", "<html><body>Please log in</body></html>", 1, "not RDF"),
        ("jsonld", '{"@id": "http://e/s",\n"http://e/p": 1', 2, "not valid JSON"),
        ("jsonld", '{"error": "rate limit"}', 1, "no triples"),
        ("jsonld", "[" * 100_000, None, "limit of 200"),
        ("jsonld", '{"@context": "https://schema.org/", "name": "x"}', None, "Stook fetches none"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_file_keeps_its_triples_and_the_others_go_on(project, extension, content, line, cause):
    project.configure(a="in").write(f"in/x.{extension}", GOOD[extension])
    project.sync()
    project.write(f"in/x.{extension}", content)
    project.turtle("in/y.ttl", ":other :p 2 .")
    outcome = project("sync", code=1)
    assert outcome.lines == ["a: changed, version 2: 1 quad added, 0 removed; 1 error"]
    [error] = project.errors()
    assert (error["file"], error["line"]) == (f"x.{extension}", line)
    assert cause in error["message"]
    assert error["message"] in outcome.err
    assert project.sync(code=1)["status"] == "failed"
    assert project.errors() == [error]
    project.write(f"in/x.{extension}", GOOD[extension])
    assert project.change() == ("unchanged", 0, 0)


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (None, None, "missing"),
        ("", 1, "empty"),
        ("id,name,x\n1,a,b\n2,b", 3, "cut off"),
        ('id,name\n1,"a\nb"\n2,"b\n3,c\n', 4, "never closes"),
        ('id,name\n1,"a\nb"\n2,b,c\n', 4, "3 cells"),
        ("id,name,x\n1\n2,b", 3, "cut off"),
        ("2,b\nid,name\n1,a\n", 1, "looks like data"),
        ("id,nmae\n1,a\n", 1, "Did you mean 'nmae'?"),
        ("id,name,name\n1,a,b\n", 1, "2 columns named 'name'"),
        ("id,name\n0,é\n".encode() + b"1,a\n" * 90_000 + b"2,\xe9\n", 90_003, "mixes two"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mappings_files_fail_as_one(project, content, line, cause):
    both = yarrrml(["e:name", "$(name)"]).replace('"t.csv~csv"', '"t.csv~csv", "u.csv~csv"')
    project.configure(hr=mapped()).write("m.yml", both)
    project.write("data/t.csv", "id,name\n1,a\n")
    project.write("data/u.csv", "id,name\n2,b\n")
    project.sync()
    before = project.export()
    project.remove("data/t.csv") if content is None else project.write("data/t.csv", content)
    project.write("data/u.csv", "id,name\n2,c\n")
    assert project.change(code=1) == ("failed", 0, 0)
    [error] = project.errors()
    assert (error["file"], error["line"]) == ("t.csv", line)
    assert cause in error["message"]
    assert project.export() == before
    project.write("data/t.csv", "id,name\n1,a\n")
    assert project.change() == ("changed", 1, 1)


@pytest.mark.parametrize("location", ["in/a.ttl", "in", "in/*.ttl"])
def test_a_missing_file_or_folder_fails_its_source_alone(project, location):
    project.configure(a=location, b="b.ttl").turtle("in/a.ttl", ":s :p 1 .")
    project.turtle("b.ttl", ":s :p 2 .")
    project.sync()
    (project.folder / "in").rename(project.folder / "away")
    project.turtle("b.ttl", ":s :p 3 .")
    assert [each["status"] for each in project("sync", "--json", code=1).json["sources"]] == ["failed", "changed"]
    assert [(each["source"], each["file"]) for each in project.errors()] == [("a", location)]
    assert project.select("SELECT ?o { ?s ?p ?o }") == [("1",), ("3",)]
    (project.folder / "away").rename(project.folder / "in")
    assert project.sync("a")["errors"] == 0


@pytest.mark.parametrize(("location", "cause"), [("in", "Set 'format'"), ("in/*.tll", "No file matches")])
def test_a_source_that_finds_nothing_to_read_fails(project, location, cause):
    project.configure(a=location).write("in/t.csv", "id\n1\n")
    assert cause in project("sync", code=1).err


def test_a_file_renamed_and_broken_in_one_edit_loses_nothing(project):
    project.configure(a={"from": "in", "guard": False}).turtle("in/old.ttl", ":s :p 1, 2 .")
    project.turtle("in/other.ttl", ":t :p 1 .")
    project.sync()
    project.remove("in/old.ttl")
    project.turtle("in/new.ttl", ":s :p 1, ")
    project.turtle("in/other.ttl", ":t :p 1, 2 .")
    assert project.change(code=1) == ("changed", 1, 0)
    assert project.change(code=1) == ("failed", 0, 0)
    project.turtle("in/new.ttl", ":s :p 1 .")
    assert project.change() == ("changed", 0, 1)


def test_a_broken_link_is_a_failure_and_not_a_deletion(project):
    project.configure(a={"from": "in", "guard": False}).turtle("in/a.ttl", ":s :p 1 .")
    target = project.turtle("elsewhere/b.ttl", ":s :p 2 .")
    (project.folder / "in/linked").symlink_to(target.parent)
    (project.folder / "in/loop").symlink_to(project.folder / "in")
    (project.folder / "in/c.ttl").symlink_to(project.turtle("c.ttl", ":s :p 3 ."))
    assert project.change() == ("changed", 3, 0)
    project.remove("c.ttl")
    assert project.change(code=1) == ("failed", 0, 0)
    project.turtle("c.ttl", ":s :p 3 .")
    target.parent.rename(project.folder / "unmounted")
    assert project.change(code=1) == ("failed", 0, 0)
    project("errors", "dismiss")
    assert project.change() == ("unchanged", 0, 0)


def test_a_first_sync_that_reads_nothing_makes_no_version_and_dependants_wait(project):
    project.configure(b={"from": "b.ttl", "after": ["a"]}, a="a.ttl").write("a.ttl", "nonsense")
    project.turtle("b.ttl", ":s :p 1 .")
    reports = project("sync", "--json", code=1).json["sources"]
    assert [(each["name"], each["status"], each["version"]) for each in reports] == [
        ("a", "failed", None),
        ("b", "skipped", None),
    ]
    project.turtle("a.ttl", ":s :p 2 .")
    assert project.sync()["version"] == 1


def test_a_dismissed_document_keeps_its_triples_and_is_tried_again_when_it_changes(project):
    project.configure(a="in").turtle("in/a.ttl", ":s :p 1 .")
    project.sync()
    project.write("in/a.ttl", "broken")
    project.sync(code=1)
    [error] = project.errors()
    assert project("errors", "dismiss", error["id"]).lines == ["Dismissed 1 error."]
    assert project.change() == project.change() == ("unchanged", 0, 0)
    assert (project.errors(), len(project.errors("--all")), len(project.export())) == ([], 1, 1)
    project("errors", "retry", error["id"], code=1)
    project("errors", "dismiss", "a")
    project.write("in/a.ttl", "broken otherwise")
    project.sync(code=1)
    project.turtle("in/a.ttl", ":s :p 2 .")
    assert project("errors", "retry").lines == ["a: changed, version 2: 1 quad added, 1 removed"]
    assert project.errors("--all") == []


def test_a_bad_value_costs_only_its_triple_and_stays_queued_until_mended(project):
    project.configure(hr=mapped()).write("m.yml", yarrrml(["e:born", "$(born)", "xsd:date"], ["a", "e:T"]))
    project.write("data/t.csv", "id,born\n1,2001-02-03\n2,soon\n")
    assert project.change(code=1) == ("changed", 3, 0)
    assert project.change(code=1) == project.change("--dry-run", code=1) == ("unchanged", 0, 0)
    [error] = project.errors()
    assert (error["line"], error["kind"]) == (3, "value")

    project.write("data/t.csv", "id,born\n0,\n1,2001-02-03\n2,soon\n")
    project.sync(code=1)
    assert project.errors() == [error | {"line": 4}]
    project("errors", "dismiss")
    project.write("data/t.csv", "id,born\n1,2001-02-03\n2,soon\n")
    assert project.change() == ("changed", 0, 1)
    project.edit("data/t.csv", "soon", "2001-02-04")
    assert project.sync("--dry-run")["errors"] == 0
    project.sync()
    assert project.errors("--all") == []


def test_many_bad_values_are_all_counted_and_the_first_listed(project):
    project.configure(hr=mapped()).write("m.yml", yarrrml(["e:n", "$(n)", "xsd:integer"]))
    project.write("data/t.csv", table("id,n", ([i, f"x{i}"] for i in range(250))))
    assert project.sync(code=1)["errors"] == 250
    assert [each["line"] for each in project.errors()] == [*range(2, 102), None]


def test_a_rollback_stands_while_the_only_change_is_a_broken_file(project):
    project.configure(a="in")
    for value in (1, 2):
        project.turtle("in/a.ttl", f":s :p {value} .")
        project.sync()
    project("rollback", "a", 1)
    project.write("in/b.ttl", "broken")
    assert project.change(code=1) == ("failed", 0, 0)
    project.remove("in/b.ttl")
    assert project.change() == ("unchanged", 0, 0)
    assert project.select("SELECT ?o { ?s ?p ?o }") == [("1",)]


def test_a_later_stage_restarts_on_the_whole_last_fetch(project):
    def mapping(column):
        project.write("m.yml", yarrrml(["e:p", f"$({column})"]).replace('"t.csv~csv"', '"t.csv~csv", "u.csv~csv"'))

    project.configure(hr=mapped())
    mapping("v")
    project.write("data/t.csv", "id,v\n1,mon\n")
    project.write("data/u.csv", "id,v,w\n2,mon,mon\n")
    assert "Nothing has been fetched" in project("sync", "--from-stage", "load", code=1).err
    project.sync()
    assert project.change("--from-stage", "load") == ("unchanged", 0, 0)
    project.write("data/t.csv", "id,w\n1,tue\n")
    project.write("data/u.csv", "id,v,w\n2,tue,tue\n")
    project.sync(code=1)
    project.remove("data/t.csv")
    mapping("w")
    assert project.change("--from-stage", "transform") == ("changed", 2, 2)
    assert project.select("SELECT ?o { ?s ?p ?o }") == [("tue",), ("tue",)]


def test_a_dismissed_archive_keeps_its_members_until_it_changes(project):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("a.ttl", GOOD["ttl"])
    project.configure(a={"from": "in", "guard": False}).write("in/x.zip", archive.getvalue())
    project.sync()
    project.write("in/x.zip", archive.getvalue()[:-30])
    project.sync(code=1)
    project("errors", "dismiss")
    assert project.change() == ("unchanged", 0, 0)
    project.write("in/x.zip", archive.getvalue()[:-31])
    assert project.change(code=1) == ("failed", 0, 0)


def test_a_renamed_source_that_fails_does_not_prune_the_old_one(project):
    project.configure(old="a.ttl").turtle("a.ttl", ":s :p 1 .")
    project.sync()
    assert "Nothing was pruned" in project.configure(new="typo.ttl")("sync", "--prune", code=1).err
    assert len(project.export()) == 1


def test_parts_run_in_processes_and_one_failure_stops_deletion_in_all(project, monkeypatch):
    monkeypatch.setenv("STOOK_THREADS", "3")
    monkeypatch.setattr(evening, "_DOCUMENT_BYTES", 8 << 20)
    project.configure(a="in")
    for i in range(5):
        project.turtle(f"in/{i}.ttl", f":s :p {i}, [ :q 1 ] .")
    assert "3 part(s)" in project("sync", "--log-level", "info").err
    project.remove("in/0.ttl")
    for i in range(1, 5):
        project.turtle(f"in/{i}.ttl", f":s :p 1{i}, [ :q 1 ] {'.' * (i != 4)}")
    assert project.change(code=1) == ("changed", 3, 3)


@pytest.mark.parametrize("name", ["a.ttl.gz", "a.zip"])
def test_a_file_that_expands_out_of_proportion_is_refused(project, monkeypatch, name):
    monkeypatch.setattr(documents, "FREE_EXPANSION_BYTES", 1 << 20)
    spaces = b" " * (4 << 20)
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("a.ttl", spaces)
    project.configure(a=name).write(name, archive.getvalue() if name == "a.zip" else gzip.compress(spaces))
    assert "limit of 500 times" in project("sync", code=1).err
