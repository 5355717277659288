"""Mappings of more than plain tables, in any way of running Stook."""

import psycopg

from support import mapped, yarrrml

GRANTS = """SELECT ?grant ?start ?topic {
    [] a vivo:Grant ; rdfs:label ?grant ; schema:startDate ?start ; vivo:freetextKeyword ?topic }"""


def test_json_with_functions_and_conditions(whole_university):
    project = whole_university
    project.sync()
    assert project.select(GRANTS) == [
        ("Harvest records of the upper valley", "2025-09-11", "agrarian history"),
        ("Slow light in cold gases", "2025-02-03", "cold atoms"),
        ("Slow light in cold gases", "2025-02-03", "optics"),
    ]
    project.edit("grants.json", "optics; cold atoms", "optics")
    project.edit("grants.json", "withdrawn", "active")
    assert project.change() == ("changed", 2, 1)

    project.edit("grants.json", "]}\n", "")
    assert project.change(code=1) == ("failed", 0, 0)
    assert len(project.select(GRANTS)) == 2


def test_a_database(university, postgres):
    url = postgres.new_place()["STOOK_DATABASE_URL"]
    university.configure(rooms=mapped(url)).write("m.yml", yarrrml(["e:seats", "$(seats)"], source={"table": "rooms"}))
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("CREATE TABLE rooms AS SELECT id, 10 AS seats FROM generate_series(1, 50) id")
        assert university.change() == ("changed", 50, 0)
        db.execute("UPDATE rooms SET seats = 12 WHERE id = 7")
    assert university.change() == ("changed", 1, 1)
    assert university.select("SELECT ?room { ?room e:seats 12 }") == [("http://e/7",)]
