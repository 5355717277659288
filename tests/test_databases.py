import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import psycopg
import pytest

from stook.errors import StookError
from stook_plugins.fetchers.database import _Column
from stook_plugins.formats.rml.passwords import without_passwords
from support import Project, mapped, short, stook, yarrrml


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


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("jdbc:postgresql://u@PLACE/d;password=wrong-secret", "after a semicolon"),
        ("postgresql://u:a@PLACE/wrong-secret@PLACE/d", "%40"),
        ("postgresql://PLACE/d?password=a@wrong-secret", "%40"),
        ("postgresql://wrong-secret:wrong-secret@PLACE/d", "***"),
        ("postgresql://PLACE/d?user=wrong-secret&password=wrong%2Dsecret", "***"),
    ],
)
def test_a_password_in_the_url_is_in_no_error_or_log(project, postgres, url, cause):
    project.write("m.yml", yarrrml(["e:p", "x"], source={"table": "t"}))
    project.configure(hr=mapped(url.replace("PLACE", postgres.url.partition("@")[2])))
    told = project("--debug", "--log-level", "debug", "--log-file", project.folder / "log", "sync", code=1).err
    assert cause in told
    assert "wrong-secret" not in told + (project.folder / "log").read_text() + json.dumps(project.errors())


def test_a_password_in_the_settings_is_not_stored(project, postgres):
    source, url = {"query": "SELECT 1 AS id"}, f"{postgres.url}/postgres"
    project.write("m.yml", yarrrml(["e:p", "x"], source=source))
    assert not project.configure({"store": False}, hr=mapped(url))("check").err
    assert project.change() == ("changed", 1, 0)
    assert not any(postgres.password.encode() in each.read_bytes() for each in project.folder.glob(".stook/**/*.*"))


D2RQ = """@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix rml: <http://semweb.mmlab.be/ns/rml#> .
@prefix d2rq: <http://www.wiwiss.fu-berlin.de/suhl/bizer/D2RQ/0.1#> .
<http://e/m> rml:logicalSource [ rml:query "SELECT 1 AS id"; rml:source
    [ d2rq:jdbcDSN "jdbc:postgresql://PLACE"; d2rq:username "stook"; d2rq:password "WORD" ] ];
  rr:subjectMap [ rr:template "http://e/{id}"; rr:termType rr:BlankNode ];
  rr:predicateObjectMap [ rr:predicate <http://e/p>; rr:object "x" ] ."""
RULE = "s: http://e/$(id), po: [[http://e/p, x]]"
ALIASED = f"""sources:
  db: {{query: SELECT 1 AS id, access: PLACE, type: postgresql, credentials: {{username: stook, password: &pw WORD}}}}
  other: {{table: t, access: PLACE, type: postgresql, credentials: {{username: stook, password: *pw}}}}
mappings: {{m: {{sources: db, {RULE}}}}}"""
IN_URL = f"mappings: {{m: {{sources: {{query: SELECT 1 AS id, access: 'postgresql://stook:WORD@PLACE'}}, {RULE}}}}}"


@pytest.mark.parametrize(("name", "text"), [("m.ttl", D2RQ), ("m.yml", ALIASED), ("m.yml", IN_URL)])
def test_a_password_in_a_mapping_is_used_and_not_stored(project, postgres, name, text):
    text = text.replace("PLACE", f"{postgres.url.partition('@')[2]}/postgres")
    project.write(name, text.replace("WORD", postgres.password))
    project.configure({"store": False}, hr=mapped({"use": "sql"}, name))("check")
    assert project.change() == ("changed", 1, 0)
    assert project.change() == project.change("--from-stage", "transform") == ("unchanged", 0, 0)
    project.write(name, text.replace("WORD", "wrong-secret"))
    assert project.change(code=1)[0] == "failed"
    project.write(name, text.replace("WORD", postgres.password) + "\n[")
    assert project.change(code=1)[0] == "failed"
    stored = b"".join(each.read_bytes() for each in project.folder.glob(".stook/**/*.*"))
    assert (postgres.password.encode() in stored, b"wrong-secret" in stored) == (False, False)


@pytest.mark.parametrize("word", ["stook", "id", "x", "p@ss:w/rd%", 'a"b\\c', "it's", "é*", "1234"])
def test_only_the_password_leaves_a_mapping(word):
    def written(password):
        login = {"username": "stook", "password": password}
        source = {"table": "stook", "access": "127.0.0.1/stook", "type": "postgresql", "credentials": login}
        return {"m.yml": yarrrml(["e:p", "x"], ["e:password", "$(password)"], source=source).encode()}

    assert without_passwords(written(word)) == written("withheld")
    with pytest.raises(StookError, match="cannot be kept out"):
        without_passwords({"m.yml": IN_URL.replace("WORD", "one@two").encode()})


def mapped_from(project, database, *pairs, flags=(), code=0, source=None, **more):
    mapping = project.write("m.yml", yarrrml(*pairs, source=source or {"table": "t"}, **more))
    return stook("map", mapping, "--database", database.url, *flags, code=code)


@pytest.mark.parametrize("flags", [[], ["--decimal-mark", "comma"]])
def test_a_databases_numbers_have_a_point(project, database, flags):
    database.run(
        "CREATE TABLE t (id INT, v NUMERIC(9, 3), w FLOAT)", "INSERT INTO t VALUES (1, 2.125, 1.234), (2, 3, NULL)"
    )
    pairs = ["e:i", "$(v)", "xsd:integer"], ["e:v", "$(v)"], ["e:w", "$(w)", "xsd:decimal"]
    outcome = mapped_from(project, database, *pairs, flags=flags, code=1)
    assert short(outcome)[:3] == ['1 v "2.125"^^decimal', '1 w "1.234"^^decimal', '2 i "3"^^integer']
    assert "'2.125', from 'v', is not a valid xsd:integer" in outcome.err


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("source", [{"table": "t"}, {"query": "SELECT * FROM t"}])
@pytest.mark.parametrize("declared", ["NUMERIC", "INTEGER", ""])
def test_a_rows_terms_do_not_depend_on_other_rows(project, database, source, declared):
    cells = ["10", "10.5", "''", "'n/a'", "x'00ff'", "1e-7"]
    pairs = ["e:v", "$(v)"], ["e:iri", "e:p$(v)~iri"], ["e:d", "$(v)", "xsd:decimal"]
    database.run(f"CREATE TABLE t (id INT, v {declared})")

    def terms(*numbers):
        database.run("DELETE FROM t", *(f"INSERT INTO t VALUES ({i}, {cells[i]})" for i in numbers))
        return short(mapped_from(project, database, *pairs, source=source, code=None))

    alone = [each for i in range(6) for each in terms(i)]
    assert terms(*range(6)) == terms(*reversed(range(6))) == terms(1, 0, 2, 3, 4, 5) == alone
    whole = "decimal" if declared == "NUMERIC" and "table" in source else "integer"
    assert {"0 iri p10", f'0 v "10"^^{whole}', '3 v "n/a"', '4 v "00FF"^^hexBinary'} <= set(alone)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_value_of_another_type_changes_only_its_own_row(project, database):
    database.run("CREATE TABLE t (id INT, v INT)", "INSERT INTO t VALUES (1, 5), (2, 6)")
    project.write("m.yml", yarrrml(["e:p", "$(v)"], source={"table": "t"}, subject=None))
    project.configure(hr=mapped(database.url, guard=False)).sync()
    database.run("INSERT INTO t VALUES (3, 6.5)")
    assert project.change() == ("changed", 1, 0)
    assert project("diff", "hr", "--rows", "--json").json["files"][0]["added_rows"] == [{"v": "6.5"}]
    database.run("UPDATE t SET v = 'x' WHERE id = 1")
    assert project.change() == ("changed", 1, 1)


def joined(project, database, own, theirs):
    for table, (declared, cell) in {"t": own, "u": theirs}.items():
        database.run(f"CREATE TABLE {table} (id INT, k {declared})", f"INSERT INTO {table} VALUES (1, {cell})")
    link = {"mapping": "u", "condition": {"function": "equal", "parameters": [["str1", "$(k)"], ["str2", "$(k)"]]}}
    mapping = json.loads(yarrrml({"p": "e:p", "o": link}, source={"table": "t"}))
    mapping["mappings"]["u"] = {"sources": [{"table": "u"}], "s": "e:u$(id)"}
    return stook("map", project.write("m.yml", json.dumps(mapping)), "--database", database.url)


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        (("INT", "10"), ("NUMERIC(6, 2)", "10")),
        (("INT", "10"), ("NUMERIC(6, 2)", "10.01")),
        (("FLOAT", "10"), ("INT", "10")),
        (("NUMERIC(6, 1)", "0.5"), ("FLOAT", "0.5")),
        (("VARCHAR(5)", "'HR'"), ("CHAR(5)", "'HR'")),
        (("VARCHAR(5)", "'HR'"), ("VARCHAR(5)", "'HR '")),
        (("TEXT", "'1.0'"), ("TEXT", "'1'")),
        (("DATE", "'2020-03-04'"), ("TIMESTAMP", "'2020-03-04'")),
    ],
    ids=str,
)
def test_a_join_finds_what_the_database_finds(project, database, own, theirs):
    found = joined(project, database, own, theirs).lines
    with closing(database.connect()) as db:
        assert len(found) == len(db.execute("SELECT 1 FROM t JOIN u ON t.k = u.k").fetchall())


def test_a_join_that_a_collation_would_make_is_explained(project, database):
    told = joined(project, database, ("TEXT", "'hr'"), ("TEXT", "'HR'")).err
    assert "For 1, only letter case, accents or spaces at the end differ" in told


def test_a_name_may_have_a_percent_sign(project, database):
    database.run('CREATE TABLE "t%" (id INT, "Effort %" INT, "%%s" INT)', 'INSERT INTO "t%" VALUES (1, 2, 3)')
    outcome = mapped_from(project, database, ["e:p", "$(Effort %)"], ["e:q", "$(%%s)"], source={"table": "t%"})
    assert short(outcome) == ['1 p "2"^^integer', '1 q "3"^^integer']


@pytest.mark.parametrize("last", ["a", "a\rb"])
@pytest.mark.parametrize("columns", ["v", "vw"])
def test_no_row_of_a_database_is_blank(project, database, columns, last):
    database.run("CREATE TABLE t (v TEXT, w TEXT)", f"INSERT INTO t (v) VALUES (NULL), (' '), ('{last}'), (NULL)")
    outcome = mapped_from(project, database, ["a", "e:T"], *(["e:p", f"$({each})"] for each in columns), subject=None)
    assert len(outcome.lines) == 4 + 2
    assert not outcome.err


def test_a_sync_follows_rows_that_are_all_null(project, database):
    database.run("CREATE TABLE t (id INT, v TEXT)", "INSERT INTO t VALUES (1, NULL), (2, 'a')")
    project.write("m.yml", yarrrml(["e:p", "x"], ["e:q", "$(v)"], source={"table": "t"}, subject="e:s"))
    project.configure(hr=mapped(database.url, guard=False)).sync()
    for statement, left in [
        ("DELETE FROM t WHERE id = 2", 1),
        ("DELETE FROM t", 0),
        ("INSERT INTO t VALUES (1, NULL)", 1),
    ]:
        database.run(statement)
        project.sync()
        assert len(project.export()) == left


@pytest.mark.parametrize("ending", ["; -- all", ";\n/* it's all; */ ;", " -- a; b", ""])
def test_a_query_may_end_in_a_semicolon_and_a_comment(project, database, ending):
    database.run("CREATE TABLE t (id INT)")
    source = {"query": f"SELECT 1 AS id, '; --' AS v{ending}"}
    assert short(mapped_from(project, database, ["e:p", "$(v)"], source=source)) == ['1 p "; --"']


def test_mysqls_times_are_spelled_as_a_clock_shows_them():
    spans = [timedelta(hours=8, minutes=5), timedelta(hours=25, microseconds=5), -timedelta(minutes=1), None]
    column = _Column("", {timedelta: "time"})
    assert column.spelled(spans) == ["08:05:00", "25:00:00.000005", "-00:01:00", None]
    assert column.type == "time"


def test_a_database_must_be_named_and_exist(project):
    mapping = project.write("m.yml", yarrrml(["e:p", "x"], source={"table": "t"}))
    assert "(--database)" in stook("map", mapping, code=1).err
    assert "no such SQLite file" in project.configure(hr=mapped("sqlite:///hr.db"))("sync", code=1).err
    assert not (project.folder / "hr.db").exists()


def test_a_mapping_with_a_password_works_after_a_restore(project, postgres, tmp_path):
    text = IN_URL.replace("PLACE", f"{postgres.url.partition('@')[2]}/postgres")
    project.write("m.yml", text.replace("WORD", postgres.password))
    project.configure({"store": False}, hr=mapped({"use": "sql"}, "m.yml"))("sync")
    project("backup", tmp_path / "backup")
    (restored := Project(tmp_path / "restored"))("restore", tmp_path / "backup")
    assert restored.change("--force") == ("unchanged", 0, 0)
