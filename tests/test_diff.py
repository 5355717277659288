import shutil

from support import stook

VIVO = """@prefix vivo: <http://vivoweb.org/ontology/core#> . @prefix vcard: <http://www.w3.org/2006/vcard/ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""


def test_rows_and_patch(university):
    university.sync()
    shutil.copytree(university.folder / "next-export", university.folder / "exports", dirs_exist_ok=True)
    university.sync()
    assert university("diff", "hr", "--rows").lines[2:] == [
        "changed file people.csv: 2 rows added, 1 removed",
        "    id,given,family,email",
        "  - 104,Dána,Ó Fernhollow,",
        "  + 104,Dána,Ó Fernhollow,dana@example.edu",
        "  + 107,Gita,Wrenmantle,gita@example.edu",
        "",
        "changed file positions.csv: 3 rows added, 2 removed",
        "    id,person,department,title,start,end",
        "  - 2,101,PHY,Chair,2018-07-01,NULL",
        "  - 4,103,BIO,Lecturer,2021-01-15,NULL",
        "  + 4,103,BIO,Senior Lecturer,2021-01-15,NULL",
        "  + 8,102,PHY,Chair,2026-07-01,NULL",
        "  + 9,107,BIO,Assistant Professor,2026-08-15,NULL",
    ]
    old, new = (set(university.export("hr", "--version", number)) for number in (1, 2))
    changes = [f"{sign} {line}" for sign, lines in (("D", old - new), ("A", new - old)) for line in sorted(lines)]
    assert university("diff", "hr", 1, 2, "--format", "patch").lines == ["TX .", *changes, "TC ."]
    assert "new file departments.csv: 3 rows added, 0 removed" in university("diff", "hr", 0, "--rows").lines
    assert university("diff", "hr", "--limit", 2).lines[-1] == "... and 3 more. List them all with --limit 0."

    university("rollback", "hr", 1)
    assert "  + 2,101,PHY,Chair,2018-07-01,NULL" in university("diff", "hr", "--rows").lines
    assert university("diff", "hr", 1).lines == ["hr: version 1 -> version 3: 0 quads added, 0 removed"]


def test_rows_shows_an_ingest_that_changed_no_quads(university):
    university.sync()
    university.edit("exports/departments.csv", "HIS,History,arts\n", "HIS,History,arts\n" * 2)
    assert university.change() == ("unchanged", 0, 0)
    assert university("diff", "hr", "--rows").lines[-1] == "  + HIS,History,arts"


def test_new_and_missing_files(project):
    project.configure(a="in")
    for name in "abc":
        project.turtle(f"in/{name}.ttl", f":{name} :p 1 .")
    project.sync()
    project.remove("in/a.ttl")
    project.turtle("in/b.ttl", ":b :p 2 .")
    project.turtle("in/d.ttl", ":d :p 1 .")
    project.sync()
    assert project("diff", "a", "--rows").lines[2::2] == ["missing file a.ttl", "changed file b.ttl", "new file d.ttl"]


def test_dependants_stand_under_a_person_of_another_source(project):
    project.configure(people="people.ttl", rest="rest.ttl")
    project.turtle(
        "people.ttl", VIVO + ":ana a vivo:FacultyMember ; rdfs:label 'Ana' ; :card :c ; vivo:relatedBy :job ."
    )
    card = ":c vcard:hasName :n . :n a vcard:Name ; vcard:familyName "
    job = ":job a vivo:FacultyPosition ; rdfs:label 'Chair' ; :during [ :start 2001 ] ."
    project.turtle("rest.ttl", f"{VIVO}{card}'Old' . {job}")
    project.sync()
    project.turtle("rest.ttl", f"{VIVO}{card}'New' .")
    project.sync()
    assert project("diff", "rest").lines[2:] == [
        "Ana (e:ana)",
        "  faculty position removed: Chair",
        "    during removed",
        "      start: 2001",
        "  name changed: e:n",
        "    family name changed: Old -> New",
    ]


def test_cycles_and_long_lists_are_listed_whole(project):
    project.configure(a="a.ttl").turtle(
        "a.ttl", f":a :p :b . :b :p :a . _:x :p _:y . _:y :p _:x . :s :p ({'1 ' * 3000}) ."
    )
    added = project.sync()["added"]

    def facts(entity):
        return len(entity["added"]) + sum(map(facts, entity["parts"]))

    assert sum(map(facts, project("diff", "a", "--json").json["entities"])) == added


def test_two_files_need_no_project(project):
    old = project.turtle("old.ttl", ":s :p 1, [ :q 2 ] .")
    new = project.write(
        "new.nt", '_:z <http://e/q> "2"^^<http://www.w3.org/2001/XMLSchema#integer> .\n<http://e/s> <http://e/p> _:z .'
    )
    assert stook("diff", "--files", old, new).lines[2:] == ["<http://e/s>", "  p removed: 1"]
    assert stook("diff", "--files", old, old).out.endswith(": no difference\n")
    assert (
        stook("diff", "--files", new, old, "--format", "patch").lines[1].startswith('A <http://e/s> <http://e/p> "1"')
    )
    assert "bad.ttl, line 1" in stook("diff", "--files", old, project.write("bad.ttl", "<"), code=1).err


def test_two_folders_of_tables(project):
    project.write("old/t.csv", "id,name,gone\n1,a,x\n2,b,x\n2,b,x\n")
    project.write("old/u.csv", "id\n1\n")
    project.write("new/t.csv", "NAME;id\nb;2\nc;3\na;1\n")
    assert stook("diff", "--files", project.folder / "old", project.folder / "new").lines[2:] == [
        "changed file t.csv: 1 row added, 1 removed",
        "  columns removed: gone",
        "    NAME,id",
        "  - b,2",
        "  + c,3",
        "",
        "missing file u.csv: 0 rows added, 1 removed",
        "    id",
        "  - 1",
    ]
