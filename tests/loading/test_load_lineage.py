"""Rows that refer to rows which the same load adds."""

import pytest

from orchard import counts, reasons

LINES = """CREATE TABLE line (line_id serial PRIMARY KEY, name text UNIQUE CHECK (name <> 'bad'),
    mother_id integer REFERENCES line, father_id integer REFERENCES LINE)"""
PEDIGREE = """SELECT l.name, m.name, f.name FROM line l LEFT JOIN line m ON m.line_id = l.mother_id
    LEFT JOIN line f ON f.line_id = l.father_id ORDER BY l.line_id"""


def refuse(db, name):
    db.run(
        f"""CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE SQLSTATE ''U0001''; END';
        CREATE TRIGGER no BEFORE INSERT ON line FOR EACH ROW WHEN (new.name = '{name}') EXECUTE FUNCTION no()"""
        if db.is_postgres
        else f"CREATE TRIGGER no BEFORE INSERT ON line WHEN new.name = '{name}' BEGIN SELECT raise(ABORT, 'no'); END"
    )


def test_a_name_may_be_that_of_any_row_of_the_file(db):
    db.run(f"{LINES}; INSERT INTO line (name) VALUES ('old')")
    file = "name|mother_name|father_name\nf2|f1|f1\nf1|old|p\np||\nclone|clone|\nf2|f1|f1\nold|p|\n"
    foreseen = db.load(file, "--on-conflict=update", "--dry-run", "-o", db.out, name="a.line")
    assert counts(foreseen) == {"loaded": 4, "repeated": 1, "conflicting": 1, "updated": 1}
    assert db.command("-i", db.out / "ppd_a.line", "--on-conflict=update").out == "4\tppd_a.line\n"
    expected = [("old", "p", None), ("f2", "f1", "f1"), ("f1", "old", "p"), ("p", None, None), ("clone", "clone", None)]
    assert db.rows(PEDIGREE) == expected
    assert counts(db.load(file, name="a.line")) == {"present": 5, "repeated": 1}
    assert db.rows("INSERT INTO line (name) VALUES ('next') RETURNING line_id") == [(6,)]


@pytest.mark.parametrize(
    "file",
    [
        "name|mother_name\ngrandchild|child\nchild|bad\nbad|\nkept|root\nroot|\n",
        "line_id|name|mother_id\n1|grandchild|2\n2|child|3\n3|bad|\n4|kept|5\n5|root|\n",
    ],
    ids=["names", "ids"],
)
def test_the_descendants_of_a_rejected_row_are_rejected(lite, file):
    lite.run(LINES)
    report = lite.load(file, "--skip-rejects", name="a.line", code=1)
    assert list(reasons(report)) == [2, 3, 4] and "refers to line 4, which adds no row" in reasons(report)[3]
    assert lite.rows(PEDIGREE) == [("kept", "root", None), ("root", None, None)]


def test_a_row_that_a_trigger_refuses_costs_only_its_descendants(db):
    db.run(LINES)
    refuse(db, "x")
    report = db.load("name|mother_name\na|b\nb|c\ny|x\nx|\nc|\n", "--skip-rejects", name="a.line", code=1)
    assert list(reasons(report)) == [4, 5]
    assert db.rows(PEDIGREE) == [("a", "b", None), ("b", "c", None), ("c", None, None)]


def test_without_a_foreign_key_no_row_is_left_with_a_refused_parent(lite):
    lite.run("CREATE TABLE line (line_id serial PRIMARY KEY, name text UNIQUE, mother_id integer)")
    (lite.maps / "line.nmap").write_text("mother\tmother_id\tline\tname\tline_id\t")
    refuse(lite, "x")
    assert "refers to line 3" in lite.load("name|mother\ny|x\nx|\n", "--skip-rejects", name="a.line", code=1)["error"]
    assert not lite.column("name", "line")


def test_a_name_that_several_rows_have_is_ambiguous_wherever_they_stand(pg):
    pg.run("""CREATE TABLE "Topic" ("Id" uuid PRIMARY KEY DEFAULT gen_random_uuid(), "Name" text NOT NULL,
        "ParentId" uuid REFERENCES "Topic" CHECK ("ParentId" IS DISTINCT FROM "Id"), UNIQUE ("ParentId", "Name"));
        INSERT INTO "Topic" ("Name") SELECT 'old' || i FROM generate_series(1, 200) i""")
    file = "Name|ParentName\na|\nb|\nmisc|a\nmisc|b\nx|misc\nold1|a\ny|old1\n"
    report = pg.load(file, "--skip-rejects", name="a.topic", code=1)
    assert counts(report) == {"loaded": 5, "rejected": 2}
    assert [line for line, reason in reasons(report).items() if "ambiguous" in reason] == [6, 8]


def test_the_outputs_of_a_dry_run_keep_the_names_of_rows_that_are_not_stored(lite):
    lite.write("a.plot", "name\neast\n")
    folder = lite.write("a.tree", "name|plot_name|variety\na|east|pear\n").parent
    lite.command("-d", folder, "--dry-run", "-o", lite.out)
    assert (lite.out / "nodups_a.tree").read_text() == "name\tplot_name\tkind_id\na\teast\t2\n"


def test_of_tables_that_refer_to_each_other_the_one_that_can_goes_first(lite):
    lite.run("ALTER TABLE plot ADD COLUMN tree_id integer REFERENCES tree")
    lite.write("a.tree", "name|plot_name\na|east\n")
    folder = lite.write("b.plot", "name|tree_name\neast|\n").parent
    assert lite.command("-d", folder).lines == ["1\tb.plot", "1\ta.tree"]
