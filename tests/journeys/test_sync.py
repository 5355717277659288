"""The main journeys of a sync, through the commands alone, so that they hold for any way of running Stook."""

import shutil

from support import table


def next_export(university):
    shutil.copytree(university.folder / "next-export", university.folder / "exports", dirs_exist_ok=True)


def test_sync_see_the_change_and_undo_it(university):
    assert university("sync").lines == [
        "structure: changed, version 1: 9 quads added, 0 removed",
        "hr: changed, version 1: 74 quads added, 0 removed",
    ]
    first = university.export()
    assert university("sync").lines == ["structure: unchanged, version 1", "hr: unchanged, version 1"]

    next_export(university)
    assert university.change() == ("changed", 17, 6)
    assert university("diff", "hr").lines == [
        "hr: version 1 -> version 2: 17 quads added, 6 removed",
        "",
        "Ana Quillfeather (ex:person-101)",
        "  position removed: Chair",
        "    start date: 2018-07-01",
        "    relates: Physics",
        "",
        "Bo Thistlewick (ex:person-102)",
        "  position added: Chair",
        "    start date: 2026-07-01",
        "    relates: Physics",
        "",
        "Chidi Marrowgate (ex:person-103)",
        "  position changed: Senior Lecturer",
        "    label changed: Lecturer -> Senior Lecturer",
        "",
        "Dána Ó Fernhollow (ex:person-104)",
        "  email added: dana@example.edu",
        "",
        "person added: Gita Wrenmantle (ex:person-107)",
        "  email: gita@example.edu",
        "  family name: Wrenmantle",
        "  given name: Gita",
        "  position added: Assistant Professor",
        "    start date: 2026-08-15",
        "    relates: Biology",
    ]
    chair = "SELECT ?name { [] rdfs:label 'Chair' ; vivo:relates [ a foaf:Person ; rdfs:label ?name ] }"
    assert university.select(chair) == [("Bo Thistlewick",)]

    assert university("rollback", "hr", 1).lines == ["hr: changed, version 3: 6 quads added, 17 removed"]
    assert university.export() == first
    assert university.select(chair) == [("Ana Quillfeather",)]
    for flags in ([], ["--force"]):
        assert university.change(*flags) == ("unchanged", 0, 0)
    assert "rollback to version 1 stands" in university("sync").err

    university.edit("exports/departments.csv", "History", "Modern History")
    assert university.change() == ("changed", 18, 7)
    university.assert_store_agrees()
    log = university("log", "hr", "--json").json
    assert [(each["version"], each["rollback_to"]) for each in log["versions"]] == [
        (4, None),
        (3, 1),
        (2, None),
        (1, None),
    ]
    assert university.export("hr", "--version", 3) == university.export("hr", "--version", 1)


def test_a_dry_run_shows_the_change_and_commits_nothing(university):
    university.sync()
    before = university.export()
    next_export(university)
    shown = university("sync", "--dry-run")
    assert "  position removed: Chair" in shown.lines
    assert shown.lines[-1] == "hr: would change: 17 quads added, 6 removed"
    assert university.export() == before
    assert university.sync()["version"] == 2


def test_a_short_export_waits_for_approval(university):
    header = "id,given,family,email"
    university.write("exports/people.csv", table(header, ([i, "A", "B", ""] for i in range(100, 200))))
    university.sync()
    before = university.export()
    university.write("exports/people.csv", table(header, ([i, "A", "B", ""] for i in range(100, 150))))

    held = university.sync(code=3)
    assert (held["status"], held["version"], held["removed"]) == ("held", 1, 200)
    assert held["held_because"] == ["50 of 110 subjects (45%) would be removed"]
    assert university.sync(code=3)["run"] == held["run"]
    assert university.export() == before
    assert university("status", "--json").json["sources"][1]["held_run"] == held["run"]
    assert "changed file people.csv: 0 rows added, 50 removed" in university("diff", "hr", "--rows").lines

    assert university("approve", "hr", "--run", held["run"]).lines == [
        "hr: changed, version 2: 0 quads added, 200 removed"
    ]
    assert university.change() == ("unchanged", 0, 0)
    university.assert_store_agrees()


def test_a_broken_file_is_reported_and_loses_nothing(university):
    university.sync()
    before = university.export("hr")
    university.edit("exports/positions.csv", "Associate Professor", "Professor, Associate, 2nd")
    university.edit("structure.ttl", "College of Arts", "College of Letters")

    structure, hr = university("sync", "--json", code=1).json["sources"]
    assert (structure["status"], hr["status"], hr["errors"]) == ("changed", "failed", 1)
    [error] = university.errors()
    assert (error["source"], error["file"], error["line"]) == ("hr", "positions.csv", 4)
    assert university.export("hr") == before

    university.edit("exports/positions.csv", "Professor, Associate, 2nd", '"Professor, Associate, 2nd"')
    assert university.change() == ("changed", 1, 1)
    assert university.errors() == []


def test_why_names_the_source_document_and_run(university):
    first = university.sync()["run"]
    next_export(university)
    second = university.sync()["run"]
    report = university("why", "ex:person-104", "--json").json
    traced = {
        each["name"]: (each["source"], each["documents"], each["version"], each["run"]) for each in report["statements"]
    }
    assert traced["label"] == ("hr", ["people.csv"], 1, first)
    assert traced["email"] == ("hr", ["people.csv"], 2, second)
    assert [each["documents"] for each in report["references"]] == [["positions.csv"]]
    assert "  is the vivo:relates of ex:position-5" in university("why", report["iri"]).lines
    assert f"Version 2 of 'hr' removed it, in run {second}" in university("why", "ex:position-2", code=1).err
    assert "Nothing in the graph mentions" in university("why", "ex:nobody", code=1).err


def test_a_source_that_leaves_the_settings_stays_until_it_is_pruned(university):
    university.sync()
    everything, settings = university.export(), (university.folder / "stook.yaml").read_text()
    university.write("stook.yaml", settings.partition("  hr:")[0])
    assert "--prune" in university("sync").err
    assert university.export() == everything
    assert university.change("--prune") == ("changed", 0, 74)
    assert university.export() == university.export("structure")
    assert university.sync("--prune")["name"] == "structure"
    university.assert_store_agrees()

    university.write("stook.yaml", settings)
    assert university.sync()["version"] == 3
    assert university.export() == everything
