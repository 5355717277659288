import pytest

from support import Project, mapped, stook, yarrrml


def drafted(project, content, name="Staff list.csv"):
    file = project.write(f"exports/{name}", content)
    stook("init", project.folder / "new", "--from", file)
    return Project(project.folder / "new")


def test_a_draft_maps_every_cell_and_follows_the_file(project):
    header = 'Report\n\nRow;Name;Staff ID;"Pay (€)";born;_zip;a\\b $(x)\n'
    first, second = "Ana;007;1.5;1971-04-12;02134;x\n", "Bo;8;2;;10001;y\n"
    new = drafted(project, f"{header}1;{first}2;{second}".encode("cp1252"))
    new("check")
    assert new.change() == ("changed", 17, 0)
    query = "SELECT ?o (DATATYPE(?o) AS ?t) { <https://example.org/staff_list/007> ?p ?o FILTER isLiteral(?o) }"
    assert new.select(query) == [
        (value, f"http://www.w3.org/2001/XMLSchema#{datatype}")
        for value, datatype in [
            ("007", "string"), ("02134", "string"), ("1", "integer"), ("1.5", "decimal"), ("1971-04-12", "date"),
            ("Ana", "string"), ("Ana", "string"), ("x", "string"),
        ]
    ]  # fmt: skip
    assert len(stook("map", new.folder / "staff_list.yarrrml.yml").lines) == 17
    project.write("exports/Staff list.csv", f"{header}1;{second}2;{first}")
    assert new.change() == ("changed", 2, 2)


@pytest.mark.parametrize(
    ("content", "subject"),
    [
        ("name,id\na,1\nb,2\n", "$(id)"),
        ("#,name\n1,a\n2,b\n", "$(name)"),
        ("id,email\n1,a\n,b\n", "$(email)"),
        ("row,person,year,x\n1,a,1,c\n2,a,2,c\n3,b,1,c\n", "$(person)/$(year)"),
        ("a,b\n1,x\n1,x\n2,x\n", "$(a)"),
        ("a,b\n1,\n,2\n", None),
        (",name\n0,a\n1,b\n", "$(name)"),
        ("Staff report, March 2020\n\nid;name;pay\n1;A;1,5\n2;B;2,5\n", "$(id)"),
    ],
)
def test_the_key_is_unique_and_never_the_rows_number(project, content, subject):
    new = drafted(project, content, "t.csv")
    mapping = (new.folder / "t.yarrrml.yml").read_text()
    assert f's: "entity:{subject}"' in mapping if subject else "each row is a blank node" in mapping
    assert new.sync()["status"] == "changed"


def test_a_broken_table_drafts_nothing(project):
    assert "line 2" in stook("init", project.folder / "new", "--from", project.write("t.csv", 'a\n"x\n'), code=1).err
    assert not (project.folder / "new").exists()


def test_check_finds_each_missing_column_before_anything_runs(project):
    project.configure(hr=mapped()).write("m.yml", yarrrml(["e:p", "$(emial)"], ["e:q", "$(nme)"], ["e:r", "$(ID)"]))
    project("check")
    project.write("data/t.csv", "id,email,name\n")
    assert [each.partition(" Choose")[0] for each in project("check", "--json", code=2).json["problems"]] == [
        "hr: t.csv: There is no column 'emial'. Did you mean 'email'?",
        "hr: t.csv: There is no column 'nme'. Did you mean 'name'?",
    ]
