import pytest

from support import mapped, table, yarrrml

MAPPING = yarrrml(["e:name", "$(name)"], ["a", "e:$(kind)"], ["e:id", "$(id)"])


def rows(project, count, *, start=0, nameless=0, other_kind=0):
    made = ([start + i, "" if i < nameless else "n", "B" if i < other_kind else "A"] for i in range(count))
    project.write("data/t.csv", table("id,name,kind", made))


def synced(project, count, **settings):
    project.configure(hr=mapped(**settings)).write("m.yml", MAPPING)
    rows(project, count)
    project.sync()
    return project


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (100, {"count": 80}, None),
        (100, {"count": 79}, "21 of 100 subjects (21%) would be removed"),
        (12, {"count": 2}, None),
        (12, {"count": 1}, "11 of 12 subjects (92%) would be removed"),
        (1, {"count": 0}, "1 of 1 subject (100%) would be removed"),
        (3, {"count": 3, "start": 3}, "3 of 3 subjects (100%) would be removed"),
        (200, {"count": 200, "nameless": 100}, None),
        (200, {"count": 200, "nameless": 101}, "101 of 200 subjects (50%) would lose the predicate <http://e/name>"),
        (600, {"count": 600, "nameless": 120}, None),
        (600, {"count": 600, "nameless": 121}, "121 of 600 subjects (20%) would lose the predicate <http://e/name>"),
        (200, {"count": 200, "other_kind": 101}, "101 of 200 subjects (50%) would lose the class <http://e/A>"),
    ],
)
def test_thresholds(project, before, after, reason):
    published = synced(project, before).export()
    rows(project, **after)
    assert project.sync(code=3 if reason else 0)["held_because"] == ([reason] if reason else [])
    assert (project.export() == published) == bool(reason)


@pytest.mark.parametrize(("guard", "left", "code"), [(False, 0, 0), (0.7, 30, 0), (0.7, 29, 3), (1, 0, 3), (0, 89, 3)])
def test_the_share_is_set_per_source(project, guard, left, code):
    rows(synced(project, 100, guard=guard), left)
    assert project.sync(code=code)["status"] == ("held" if code else "changed")


def test_the_counts_follow_the_source_through_changes_and_rollbacks(project):
    synced(project, 20)
    rows(project, 200)
    project.sync()
    rows(project, 170)
    project.sync()
    project("rollback", "hr", 2)
    rows(project, 150)
    assert project.sync(code=3)["held_because"] == ["50 of 200 subjects (25%) would be removed"]


def test_a_broken_join_and_an_edited_mapping_are_held(university):
    positions = ([i, 101, "PHY", "T", "", ""] for i in range(200))
    university.write("exports/positions.csv", table("id,person,department,title,start,end", positions))
    university.sync()
    university.edit("exports/people.csv", "101,", "0101,")
    university.edit("exports/departments.csv", "PHY", "phy")
    held = university.sync(code=3)
    assert held["held_because"] == ["200 of 200 subjects (100%) would lose the predicate vivo:relates"]
    assert "positions.csv: 200 rows whose 'person' matches no row of people.csv." in held["notes"]
    university("approve", "hr")
    university.edit("hr.yarrrml.yml", "vivo:Position", "vivo:Postion")
    assert "would lose the class vivo:Position" in university("sync", code=3).err


def test_blank_nodes_do_not_count(project):
    project.configure(a="a.ttl").turtle("a.ttl", ":s :p 1 ." + "[ a :T ; :p 1 ] ." * 300)
    project.sync()
    project.turtle("a.ttl", ":s :p 1 .")
    assert project.change() == ("changed", 0, 600)


def test_an_emptied_folder_is_held(project):
    project.configure(a="in").turtle("in/a.ttl", ":s :p 1 .")
    project.sync()
    project.remove("in/a.ttl")
    assert project.change(code=3) == ("held", 0, 1)
    assert "missing file a.ttl" in project("diff", "a", "--rows").lines


def test_accept_passes_and_a_dry_run_holds_nothing(project):
    rows(synced(project, 100), 10)
    assert project.sync("--dry-run", code=3)["status"] == "held"
    assert "No run of 'hr' is held" in project("approve", "hr", code=1).err
    assert project.change("--accept") == ("changed", 0, 270)


@pytest.mark.parametrize("stage", ["transform", "load"])
def test_a_restart_takes_up_the_held_input(project, stage):
    rows(synced(project, 100), 10)
    held = project.sync(code=3)["run"]
    assert project.sync("--from-stage", stage, code=3)["run"] == held
    project("approve", "hr", "--run", held + 1)
    assert [run["status"] for run in project("log", "--json").json["runs"]] == ["superseded", "changed", "changed"]
    assert len(project.export()) == 30


def test_a_discarded_run_is_held_again_until_the_input_is_mended(project):
    rows(synced(project, 100), 10)
    first = project.sync(code=3)["run"]
    project("discard", "hr")
    assert "ended as discarded" in project("approve", "hr", "--run", first, code=1).err
    assert project.sync(code=3)["run"] != first
    rows(project, 100)
    assert project.change() == ("unchanged", 0, 0)
    project("approve", "hr", code=1)


@pytest.mark.parametrize("by", ["another result", "rollback"])
def test_a_superseded_run_is_refused(project, by):
    rows(synced(project, 100), 10)
    held = project.sync(code=3)["run"]
    rows(project, 20)
    project("rollback", "hr", 1) if by == "rollback" else project.sync(code=3)
    assert "superseded" in project("approve", "hr", "--run", held, code=1).err
    assert len(project.export()) == 300


def test_a_held_run_outlasts_a_failure_and_a_failure_beats_a_hold(project):
    rows(synced(project, 100), 10)
    held = project.sync(code=3)["run"]
    project.configure(hr=mapped(), other="missing.ttl")
    assert [each["status"] for each in project("sync", "--json", code=1).json["sources"]] == ["held", "failed"]
    project.write("data/t.csv", "")
    assert project.sync("hr", code=1)["status"] == "failed"
    project("approve", "hr", "--run", held, code=1)  # the empty file is still an error
    assert len(project.export()) == 30


def test_a_first_version_counts_terms_that_differ_only_in_every_eighth_byte(project):
    names = [f"xxxxx{n % 10}abcdefg{n // 10 % 10}abcdefg{n // 100}" for n in range(1000)]
    project.configure(a="a.ttl").turtle("a.ttl", "".join(f":{name} :p :{name} .\n" for name in names))
    assert project.change() == ("changed", 1000, 0)
    project.turtle("a.ttl", f":{names[0]} :p 1 .")
    assert "999 of 1,000 subjects" in project.sync(code=3)["held_because"][0]
