"""The fetcher's own tables, queries and keys, on each kind of database."""

import sqlite3
from contextlib import closing
from functools import partial

import psycopg
import pytest

from stook_plugins.fetchers import database as reading
from stylesheets import LAYOUT, records, says, sheet, translated
from support import mapped, short, stook, yarrrml


class Database:
    def __init__(self, url, connect):
        self.url, self.connect = url, connect

    def run(self, *statements):
        with closing(self.connect()) as db:
            for statement in statements:
                db.cursor().execute(statement)
            db.commit()

    def source(self, format=(), **options):
        return translated({"use": "sql", "url": self.url, **options}, **dict(format))


@pytest.fixture(params=["sqlite", "postgresql", "mariadb"])
def hr(request, tmp_path, project):
    if request.param == "sqlite":
        database = Database(f"sqlite:///{tmp_path}/hr.db", partial(sqlite3.connect, tmp_path / "hr.db"))
        database.run("PRAGMA journal_mode = WAL")
    elif request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_place()["STOOK_DATABASE_URL"]
        database = Database(url, partial(psycopg.connect, url))
    else:
        server = request.getfixturevalue("mariadb")
        name = server.new_database()
        database = Database(f"{server.url}/{name}", partial(server.connect, name))
    database.run(
        'CREATE TABLE people (id INT PRIMARY KEY, "full name" VARCHAR(40), pay INT)',
        """CREATE TABLE jobs (code VARCHAR(9), n INT, person INT, PRIMARY KEY (code, n),
            FOREIGN KEY (person) REFERENCES people (id))""",
        "INSERT INTO people VALUES (12, ' Zoë <&> 🌾\x01 ', 5), (123, NULL, 7)",
        "INSERT INTO jobs VALUES ('A', 1, 12), ('A', 2, 123), ('B', 1, NULL)",
    )
    project.write("m.xsl", LAYOUT)
    return database


only_sqlite = pytest.mark.parametrize("hr", ["sqlite"], indirect=True)


def test_rows_come_in_the_harvesters_layout_and_change_one_by_one(project, hr):
    project.configure(hr=hr.source({"namespace": "urn:n/"}, tables=["people", "jobs"])).sync()
    assert records(project.export()) == [
        "urn:n/jobs#id_-_A_-_1 db-jobs:code=A db-jobs:n=1 db-jobs:person>urn:n/people#id_-_12",
        "urn:n/jobs#id_-_A_-_2 db-jobs:code=A db-jobs:n=2 db-jobs:person>urn:n/people#id_-_123",
        "urn:n/jobs#id_-_B_-_1 db-jobs:code=B db-jobs:n=1 db-jobs:person=",
        "urn:n/people#id_-_12 db-people:id=12 db-people:full_name=Zoë <&> 🌾 db-people:pay=5",
        "urn:n/people#id_-_123 db-people:id=123 db-people:full_name= db-people:pay=7",
    ]
    assert project.change() == ("unchanged", 0, 0)
    hr.run("UPDATE people SET pay = 6 WHERE id = 12", "DELETE FROM jobs WHERE code = 'B'")
    assert project.change() == ("changed", 1, 2)
    hr.run("DROP TABLE jobs")
    assert project.change(code=1) == ("failed", 0, 0)
    assert len(project.export()) == 4


def test_queries_keys_columns_conditions_and_relations(project, hr):
    source = hr.source(
        tables="PEOPLE",
        queries={"held": "SELECT code AS c, person AS p FROM jobs WHERE code LIKE 'A%'; -- all"},
        keys={"held": ["p", "c"]},
        columns={"people": "pay"},
        where={"people": ["pay = 5 OR pay = 7", "id IN (12, 13)"], "held": "p > 12"},
        relations={"held": {"P": "PEOPLE"}},
    )
    project.configure(hr=source)("check")
    project.sync()
    assert records(project.export()) == [
        "PEOPLE#id_-_12 db-PEOPLE:pay=5",
        "held#id_-_123_-_A db-held:c=A db-held:p>PEOPLE#id_-_123",
    ]


def test_all_tables_are_read_as_of_one_moment(project, hr, monkeypatch):
    planned = reading.planned

    def changing(db, request):
        if request.name == "jobs":
            hr.run("DELETE FROM jobs")
        return planned(db, request)

    monkeypatch.setattr(reading, "planned", changing)
    assert project.configure(hr=hr.source(tables=["people", "jobs"])).change() == ("changed", 5, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"queries": {"q": "DELETE FROM jobs"}},
        {"queries": {"q": "SELECT 1 AS id) q; COMMIT; DELETE FROM jobs; COMMIT; SELECT * FROM (SELECT 1"}},
        {"tables": "people", "where": {"people": "1 = 1); COMMIT; DELETE FROM jobs; COMMIT; SELECT (1"}},
    ],
)
def test_the_options_cannot_write(project, hr, options):
    told = project.configure(hr=hr.source(**options))("sync", code=1).err
    assert "The database refuses" in told
    assert "pass-word" not in told
    with closing(hr.connect()) as db:
        cursor = db.cursor()
        cursor.execute("SELECT count(*) FROM jobs")
        assert cursor.fetchone() == (3,)


def test_a_stylesheet_names_its_own_tables_and_spells_their_columns(project, hr):
    stylesheet = sheet(says("{p:ID}", "*/*", name="p:Full_Name"), p="jdbc:h2:data/store/fields/People/")
    outcome = stook("map", project.write("m.xsl", stylesheet), "--database", hr.url)
    assert short(outcome) == ['12 name "Zoë <&> 🌾"', '123 name ""']


def test_a_mapping_takes_the_fetchers_queries_and_conditions(project, hr):
    hr.run(
        "CREATE TABLE t (id INT, d DATE, v DECIMAL(5, 2), at TIME)",
        "INSERT INTO t VALUES (1, '2020-03-04', 1.25, '08:05:00'), (2, NULL, 2, NULL)",
    )
    project.write("m.yml", yarrrml(*([f"e:{each}", f"$({each})"] for each in ("d", "v", "at")), source={"table": "t"}))
    project.configure(hr=mapped({"use": "sql", "url": hr.url, "where": {"t": "id = 1"}}, guard=False)).sync()
    said = [line.rpartition(" graph")[0] for line in short(project("export"))]
    assert said == ['1 at "08:05:00"^^time', '1 d "2020-03-04"^^date', '1 v "1.25"^^decimal']
    query = "SELECT 3 AS id, 'x' AS d, NULL AS v, NULL AS at"
    project.configure(hr=mapped({"use": "sql", "url": hr.url, "queries": {"t": query}}, guard=False)).sync()
    assert short(project("export")) == ['3 d "x" graph/hr']


@only_sqlite
@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({}, "The format names no table or query"),
        ({"tables": "staff"}, "staff: The database refuses to give it: no such table"),
        ({"queries": {"q": "SELECT 1 AS a"}}, "q: It has no primary key"),
        ({"tables": "people", "keys": {"people": "idd"}}, "There is no column 'idd'. Did you mean 'id'?"),
        ({"tables": "people", "where": {"peple": "1"}}, "'where' names 'peple', which is not read. Did you mean"),
    ],
)
def test_check_explains_wrong_options(project, hr, options, told):
    assert told in project.configure(hr=hr.source(**options))("check", code=2).err


@only_sqlite
def test_rows_with_one_key_are_all_translated(project, hr):
    outcome = project.configure(hr=hr.source(tables="jobs", keys={"jobs": "code"}))("sync")
    assert "1 row with the key of another" in outcome.err
    assert len(project.export()) == 3


@only_sqlite
@pytest.mark.parametrize("merge", [{"people": "id", "jobs": "person"}, "people_id_-_(.*)", "people_(.*)"])
def test_rows_are_merged_by_whole_keys(project, hr, merge):
    options = {"keys": {"jobs": ["person", "n"]}, "columns": {"people": "pay", "jobs": "code"}}
    project.configure(hr=hr.source({"merge": merge}, tables=["people", "jobs"], **options)).sync()
    assert records(project.export()) == [
        "jobs#id_-_123_-_2 db-jobs:code=A db-jobs:person>people#id_-_123 people#id_-_123 db-people:pay=7",
        "jobs#id_-_12_-_1 db-jobs:code=A db-jobs:person>people#id_-_12 people#id_-_12 db-people:pay=5",
        "jobs#id_-_null_-_1 db-jobs:code=B db-jobs:person=",
    ]
    hr.run("UPDATE jobs SET code = 'C' WHERE person = 12")
    assert project.change() == ("changed", 1, 1)
