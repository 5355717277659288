"""The eleven ways in which GOBii's Intermediate File Loader loses data without a word."""

import json

import pytest

from orchard import counts, reasons


def properties(db, column="props", table="tree"):
    return [json.loads(each) if isinstance(each, str) else each for each in db.column(column, table)]


def test_an_unknown_name_is_rejected_and_an_empty_one_is_null(db):
    file = "name|plot_name|variety\na|north|apple\nb|north|quince\nc|north|Apple\nd|north|\ne|north|\\N\nf||pear\n"
    refused = db.load(file, code=1)
    assert reasons(refused) == {
        3: "variety 'quince' is unknown: kind has no such term.",
        4: "variety 'Apple' is unknown: kind has no such term.",
        7: "plot_name may not be empty.",
    }
    assert "--skip-rejects" in refused["error"] and not db.column("name")
    assert counts(db.load(file, "--skip-rejects", code=1)) == {"loaded": 3, "rejected": 3}
    assert db.rows("SELECT name, kind_id FROM tree ORDER BY tree_id") == [("a", 1), ("d", None), ("e", None)]


def test_an_ambiguous_name_and_an_unknown_one_do_not_cancel_out(db):
    report = db.load("name|plot_name|variety\na|north|wild\nb|north|quince\n", "-l", code=1)
    assert counts(report) == {"rejected": 2}
    assert reasons(report)[2] == "variety 'wild' is ambiguous: in kind it fits kind_id 3 and 4."


def test_a_composite_look_up_needs_all_its_columns(db):
    db.run("INSERT INTO tree (name, plot_id) VALUES ('a', 1), ('a', 2)")
    assert "lacks 'plot_id'" in db.load("tree_name|year\na|2020\n", name="a.crop", code=1)["error"]
    db.load("year|plot_id|tree_name\n2020|2|a\n", name="a.crop")
    assert db.column("tree_id", "crop") == [2]


def test_text_is_never_taken_for_a_number_or_a_gap(db):
    names = ["007", "7", "1e3", "5", "NA", "N/A", "null", "nan", " x ", "back\\slash", "\\."]
    db.load("name|plot_id|note\n" + "".join(f"{name}|1|{name}\n" for name in names) + "gap|1|\n")
    assert (db.column("name"), db.column("note")) == ([*names, "gap"], [*names, None])


def test_conflicts_are_reported_and_settled_as_asked(db):
    file = "name|plot_id|age\na|1|3\na|1|4\na|1|3\nb|1|5\n"
    refused = db.load(file, code=1)
    assert reasons(refused) == {3: "For name 'a' with plot_id '1', line 2 has age '3', not '4'."}
    assert "--on-conflict keep" in refused["error"] and not db.column("age")
    assert counts(db.load(file, "--on-conflict", "keep")) == {"loaded": 2, "repeated": 1, "conflicting": 1}
    corrected = "name|plot_id|age\nb|1|6\nb|1|7\na|1|3\n"
    assert "the stored row has age '5', not '6'" in reasons(db.load(corrected, code=1))[2]
    assert db.column("age") == [3, 5]
    assert counts(db.load(corrected, "--on-conflict", "update")) == {"present": 1, "conflicting": 2, "updated": 1}
    assert db.column("age") == [3, 7]


def test_no_header_loses_its_column(db):
    report = db.load("name|plot_id|hieght\na|1|2\n", code=1)
    assert (report["line"], "Did you mean 'height'?" in report["error"]) == (1, True)
    db.load("\ufeffnote|NAME|Plot Name\nfirst|a|south\n")
    assert db.rows("SELECT note, name, plot_id FROM tree") == [("first", "a", 2)]


def test_stray_quotes_fuse_no_rows(db):
    db.load('name|note|plot_id\na|5" x|1\nb|y|1\nc|6" z|1\nd|"two\nlines, ""quoted"""|1\n')
    assert db.column("note") == ['5" x', "y", '6" z', 'two\nlines, "quoted"']
    report = db.load('name|note|plot_id\ne|x|1\nf|"5 x|1\ng|y|1\nh|z 6"|1\n', code=1)
    assert (report["line"], "quote" in report["error"], len(db.column("note"))) == (3, True, 4)


def test_a_property_keeps_its_colons_and_commas_and_joins_null(db):
    db.run("""INSERT INTO tree (name, plot_id, props) VALUES ('a', 1, NULL), ('b', 1, '{"1": "old", "2": [1]}')""")
    file = 'tree_name|plot_id|props\na|1|6:http://x/y,7:red, or green,8:it\'s "so"\nb|1|1:old,3:new\nb|1|\n'
    assert counts(db.load(file, name="a.tree_prop")) == {"loaded": 4, "present": 2}
    a = {"6": "http://x/y", "7": "red, or green", "8": 'it\'s "so"'}
    assert properties(db) == [a, {"1": "old", "2": [1], "3": "new"}]
    file = "tree_name|plot_id|props\nb|1|3:newer\na|1|no key\n"
    report = db.load(file, "--on-conflict", "update", "--skip-rejects", name="a.tree_prop", code=1)
    assert (counts(report), list(reasons(report))) == ({"conflicting": 1, "updated": 1, "rejected": 1}, [3])
    assert properties(db) == [a, {"1": "old", "2": [1], "3": "newer"}]


def test_a_missing_key_column_is_an_error_and_leaves_no_earlier_output(db):
    db.run("INSERT INTO tree (name, plot_id) VALUES ('a', 1)")
    db.load("tree_id|year\n1|2020\n", "-o", db.out, "--dry-run", name="a.crop")
    assert (db.out / "nodups_a.crop").exists()
    assert "lacks the column 'year'" in db.load("tree_id|kg\n1|3\n", "-o", db.out, name="a.crop", code=1)["error"]
    assert not db.column("year", "crop") and not list(db.out.iterdir())


DERIVED = {
    "germplasm": 25, "germplasm_prop": 50, "dnasample": 25, "dnarun": 25, "marker": 30, "linkage_group": 4,
    "marker_linkage_group": 30, "dataset_marker": 30, "dataset_dnarun": 25,
}  # fmt: skip


@pytest.fixture
def breeding(db, real_data):
    db.run((real_data / "tables/breeding.sql").read_text())
    db.maps = real_data / "tables/ifl/map"
    return db


def test_the_real_folder_loads_with_the_ifls_counts(breeding, real_data):
    lines = breeding.command("-d", real_data / "tables/ifl/derived").lines
    assert sorted(lines) == sorted(f"{count}\tcodominant.{table}" for table, count in DERIVED.items())
    assert properties(breeding, "dataset_marker_idx", "marker") == [{"1": str(i)} for i in range(30)]


def test_the_real_conflicts_are_refused_until_the_first_row_may_win(breeding, real_data):
    files = real_data / "tables/ifl/files"
    for name, count in {"project1.marker": 8, "project2.germplasm": 447, "project2.dnarun": 904}.items():
        if count == 904:
            samples = ", ".join(f"(1, 1, 's{i}')" for i in range(904))
            breeding.run(f"INSERT INTO dnasample (project_id, germplasm_id, name) VALUES {samples}")
        assert "--on-conflict keep" in breeding.command("-i", files / name, code=1).err
        assert breeding.command("-i", files / name, "--on-conflict", "keep").out == f"{count}\t{name}\n"
    expected = [int(line.split("\t")[0]) for line in (files / "ddp_project2.dnarun").read_text().splitlines()[1:]]
    assert breeding.column("dnarun_id", "dnarun") == expected
