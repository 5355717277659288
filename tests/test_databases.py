import json
import sqlite3

import psycopg
import pytest

from support import mapped, short, stook, yarrrml


class Database:
    def __init__(self, url, connect):
        self.url, self.connect = url, connect

    def run(self, *statements):
        with self.connect() as db:
            for statement in statements:
                db.execute(statement)
        db.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    if request.param == "sqlite":
        return Database(f"sqlite:///{tmp_path}/hr.db", lambda: sqlite3.connect(tmp_path / "hr.db"))
    url = request.getfixturevalue("postgres").new_place()["STOOK_DATABASE_URL"]
    return Database(url, lambda: psycopg.connect(url))


def test_values_take_their_natural_datatypes(project, database):
    blob = ("BLOB", "x'00ff'") if "sqlite" in database.url else ("BYTEA", r"'\x00ff'")
    database.run(
        f'CREATE TABLE "Staff" ("ID" INT, a FLOAT, b BOOLEAN, c DATE, d TIMESTAMP, e TEXT, f {blob[0]})',
        f"""INSERT INTO "Staff" VALUES (1, 0.00125, true, '2020-03-04', '2020-03-04 05:06:07', 'a,"\\\n', {blob[1]}),
            (2, 300, NULL, NULL, NULL, '', NULL)""",
    )
    pairs = [
        *([f"e:{each}", f"$({each})"] for each in "abcdef"),
        ["e:g", "$(a)", "xsd:decimal"],
        ["e:h", "$(id)", "xsd:string"],
    ]
    outcome = stook(
        "map", project.write("m.yml", yarrrml(*pairs, source={"table": "Staff"})), "--database", database.url
    )
    assert short(outcome) == [
        '1 a "1.25E-3"^^double',
        '1 b "true"^^boolean',
        '1 c "2020-03-04"^^date',
        '1 d "2020-03-04T05:06:07"^^dateTime',
        r'1 e "a,\"\\\n"',
        '1 f "00FF"^^hexBinary',
        '1 g "0.00125"^^decimal',
        '1 h "1"',
        '2 a "3.0E2"^^double',
        '2 g "300.0"^^decimal' if "sqlite" in database.url else '2 g "300"^^decimal',
        '2 h "2"',
    ]


def test_a_sync_follows_the_database_and_keeps_only_what_is_mapped(project, database):
    database.run(
        "CREATE TABLE staff (id INT, v TEXT, pay TEXT)", "INSERT INTO staff VALUES (1, 'a', 'private'), (2, 'b', '')"
    )
    project.write("m.yml", yarrrml(["e:p", "$(v)"], source={"table": "STAFF"}))
    project.environment = {"HR": database.url}
    assert project.configure(hr=mapped("${HR}", guard=False)).change() == ("changed", 2, 0)
    assert project.change() == ("unchanged", 0, 0)
    database.run("UPDATE staff SET v = 'c' WHERE id = 2")
    assert project.change() == ("changed", 1, 1)
    assert project("diff", "hr", "--rows", "--json").json["files"][0]["added_rows"] == [{"id": "2", "v": "c"}]

    database.run("DROP TABLE staff", "CREATE TABLE staff (id INT, v INT)", "INSERT INTO staff VALUES (1, 5)")
    assert project.change() == ("changed", 1, 2)
    database.run("ALTER TABLE staff RENAME v TO vv")
    assert "STAFF: There is no column 'v'. Did you mean 'vv'?" in project("check", code=2).err
    assert project.change(code=1) == ("failed", 0, 0)
    assert len(project.export()) == 1


def test_a_column_that_changes_its_type_is_read_anew(project, database):
    database.run("CREATE TABLE t (id INT, v INT)", "INSERT INTO t VALUES (1, 5)")
    project.write("m.yml", yarrrml(["e:p", "$(v)"], source={"table": "t"}))
    project.configure(hr=mapped(database.url, guard=False)).sync()
    database.run("DROP TABLE t", "CREATE TABLE t (id INT, v TEXT)", "INSERT INTO t VALUES (1, '5')")
    assert project.change() == ("changed", 1, 1)


def test_a_query_joins_with_a_file(project, database):
    database.run("CREATE TABLE t (id INT, v TEXT)", "INSERT INTO t VALUES (1, '5%'), (2, 'x')")
    link = {"mapping": "u", "condition": {"function": "equal", "parameters": [["str1", "$(id)"], ["str2", "$(id)"]]}}
    mapping = json.loads(
        yarrrml({"p": "e:p", "o": link}, source={"query": "SELECT id FROM t WHERE v LIKE '5%' -- :x\n;"})
    )
    mapping["mappings"]["u"] = {"sources": ["u.csv~csv"], "s": "e:$(name)"}
    project.write("u.csv", "id,name\n1,a\n2,b\n")
    assert short(stook("map", project.write("m.yml", json.dumps(mapping)), "--database", database.url)) == ["1 p a"]
    project.configure(hr=mapped({"use": "sql", "url": database.url, "files": "u.csv"}))
    assert project.change() == ("changed", 1, 0)


@pytest.mark.parametrize(
    "query", ["DELETE FROM t RETURNING id", "SELECT 1 AS id) q; COMMIT; DELETE FROM t; SELECT * FROM (SELECT 1"]
)
def test_a_mapping_cannot_write(project, database, query):
    database.run("CREATE TABLE t (id INT)", "INSERT INTO t VALUES (1)")
    mapping = project.write("m.yml", yarrrml(["e:p", "x"], source={"query": query}))
    assert "The database refuses" in stook("map", mapping, "--database", database.url, code=1).err
    project.write("m.yml", yarrrml(["e:p", "x"], source={"table": "t"}))
    assert short(stook("map", mapping, "--database", database.url)) == ['1 p "x"']


def test_the_mappings_own_address_is_used_and_no_password_is_shown(project, postgres):
    place = postgres.url.partition("@")[2]
    source = {"access": f"{place}/postgres", "type": "postgresql", "query": "SELECT 1 AS id"}
    mapping = yarrrml(
        ["e:p", "x"], source={**source, "credentials": {"username": "stook", "password": postgres.password}}
    )
    assert short(stook("map", project.write("m.yml", mapping))) == ['1 p "x"']
    for url in (
        f"postgresql://stook:wrong-secret@{place}/postgres",
        "postgresql://u:a@wrong-secret@h/d",
        "wrong-secret",
    ):
        assert "wrong-secret" not in stook("map", project.folder / "m.yml", "--database", url, code=1).err


def test_a_database_must_be_named_and_exist(project):
    mapping = project.write("m.yml", yarrrml(["e:p", "x"], source={"table": "t"}))
    assert "(--database)" in stook("map", mapping, code=1).err
    assert "no such SQLite file" in project.configure(hr=mapped("sqlite:///hr.db"))("sync", code=1).err
    assert not (project.folder / "hr.db").exists()
