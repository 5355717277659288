import sqlite3
import zipfile
from contextlib import closing

import pytest

from support import mapped, short, stook, yarrrml

ROWS = "id,v\n1,a\n"


@pytest.mark.parametrize("output", ["t.csv", "m.yml", "link.nq", "sub/../t.csv"])
def test_an_input_is_never_overwritten(project, output):
    mapping = project.write("m.yml", yarrrml(["e:p", "$(v)"]))
    (project.folder / "link.nq").symlink_to(project.write("t.csv", ROWS))
    (project.folder / "sub").mkdir()
    before = (project.folder / output).read_text()
    assert "would be overwritten" in stook("map", mapping, "-o", project.folder / output, code=2).err
    assert (project.folder / output).read_text() == before
    stook("map", mapping, "-o", project.write("other.csv", ROWS))


def test_nor_is_an_archive_or_a_database(project, tmp_path):
    with zipfile.ZipFile(archive := project.folder / "t.zip", "w") as file:
        file.writestr("t.csv", ROWS)
    mapping = project.write("m.yml", yarrrml(["e:p", "$(v)"]))
    assert "would be overwritten" in stook("map", mapping, "-o", archive, code=2).err
    with closing(sqlite3.connect(database := tmp_path / "t.db")) as db:
        db.execute("CREATE TABLE t (id, v)")
    project.write("m.yml", yarrrml(["e:p", "$(v)"], source={"table": "t"}))
    outcome = stook("map", mapping, "--database", f"sqlite:///{database}", "-o", database, code=2)
    assert "would be overwritten" in outcome.err


@pytest.mark.parametrize("name", ["data/t.csv", "export-2.csv"])
def test_from_may_name_one_file(project, name):
    mapping = project.write("m.yml", yarrrml(["e:p", "$(v)"]))
    assert short(stook("map", mapping, "--from", project.write(name, ROWS))) == ['1 p "a"']


@pytest.mark.parametrize(
    ("value", "term", "is_noted"),
    [
        (["http://e/$(v)"], '"http://e/a"', True),
        (["e:$(v)"], '"http://e/a"', True),
        (["e:a"], '"http://e/a"', True),
        (["e:$(v)~iri"], "a", False),
        (["e:$(v)~literal"], '"http://e/a"', False),
        (["e:$(v)", "xsd:anyURI"], '"http://e/a"^^anyURI', False),
        (["http://e/ has $(v)"], '"http://e/ has a"', False),
    ],
)
def test_a_literal_that_looks_like_an_iri_is_noted(project, value, term, is_noted):
    project.write("t.csv", ROWS)
    outcome = stook("map", project.write("m.yml", yarrrml(["e:p", *value])))
    assert short(outcome) == [f"1 p {term}"]
    note = f"m.yml, line 13: {value[0]!r} gives a literal"
    assert outcome.err.count(note) == is_noted
    assert project.configure(hr=mapped("t.csv"))("check").err.count(note) == is_noted
