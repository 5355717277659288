import csv
import gzip
from datetime import date

import pytest

from orchard import counts, reasons
from support import stook

ORCHARD = {
    "1.crop": "tree_name|plot_id|year\na|1|2020\n",
    "2.tree_prop": "tree_name|plot_id|props\na|1|1:x\n",
    "3.tree": "name|plot_name\na|north\nb|east\n",
    "4.plot": "name\neast\n",
    "5.kind": "term|family\nplum|stone\n",
}


def test_a_folder_loads_in_the_order_of_its_references_and_a_dry_run_foresees_that(db):
    for name, content in ORCHARD.items():
        folder = db.write(name, content).parent
    expected = ["1\t4.plot", "1\t5.kind", "2\t3.tree", "1\t1.crop", "1\t2.tree_prop"]
    assert db.command("-d", folder, "--dry-run").lines == expected
    assert db.column("name", "plot") == ["north", "south"]
    assert db.command("--inputDir", folder, "--outputDir", db.out, "--verbose", "--fileLengthCheck").lines == expected
    assert (db.column("plot_id"), db.column("tree_id")) == ([1, 3], [1, 2])


def test_a_failed_file_stops_only_those_that_depend_on_it(lite):
    for name, content in (ORCHARD | {"4.plot": "nmae\neast\n", "6.tre": "name\n"}).items():
        folder = lite.write(name, content).parent
    outcome = lite.command("-d", folder, code=1)
    assert outcome.lines == ["1\t5.kind"]
    assert "3.tree: It depends on 4.plot" in outcome.err and "Did you mean 'tree'?" in outcome.err
    assert "5 of 6 files not loaded: 4.plot, 6.tre, 3.tree, 1.crop, 2.tree_prop" in outcome.err


def test_without_maps_the_schema_resolves_names_and_a_key_is_needed(db, monkeypatch):
    file = db.write("a.tree", "kind_name|plot_name|name\npear|south|a\n")
    call = ["load", "--connectionString", db.url, "--inputFile", file]
    assert "--key" in stook(*call, code=1).err
    assert stook(*call, "--key", "name,plot_name").out == "1\ta.tree\n"
    assert db.rows("SELECT kind_id, plot_id FROM tree") == [(2, 2)]
    monkeypatch.setenv("STOOK_IFL_MAPS", str(db.maps))
    assert stook(*call).out == "0\ta.tree\n"


def test_a_unique_key_with_a_null_joins_only_equal_rows(db):
    db.run("CREATE TABLE tag (tag_id serial PRIMARY KEY, code text UNIQUE, name text)")
    file = "code|name\n|a\n|b\n|a\nx|c\n"
    assert counts(db.load(file, name="a.tag")) == {"loaded": 3, "repeated": 1}
    report = db.load(f"{file}|d\n", "--on-conflict", "update", name="a.tag")
    assert (counts(report), db.column("name", "tag")) == ({"loaded": 1, "present": 3, "repeated": 1}, list("abcd"))


def test_explicit_ids_advance_the_sequence_and_may_not_clash(db):
    db.load("tree_id|name|plot_id\n40|a|1\n")
    report = db.load(
        "tree_id|name|plot_id\n40|b|1\n7|c|1\n7|d|1\n9|a|1\n", "--on-conflict=update", "--skip-rejects", code=1
    )
    assert reasons(report) == {
        2: "tree_id '40' must be unique, and another stored row has it.",
        4: "tree_id '7' must be unique, and line 3 has it.",
        5: "For name 'a' with plot_id '1', the stored row has another primary key, which an update does not change.",
    }
    db.run("INSERT INTO tree (name, plot_id) VALUES ('e', 1)")
    assert db.column("tree_id") == [7, 40, 41]


def test_values_are_compared_as_the_database_holds_them(db):
    header = "name|plot_id|age|height|planted|tags|props\n"
    db.load(f'{header}a|1|3|1.5|2020-03-25|{{x,y}}|"{{""a"": 1, ""b"": [2]}}"\n')
    again = f'{header}a|01| 3.0|1.500|25/03/2020|{{x,y}}|{{"b":[2],"a":1}}\n'
    assert counts(db.load(again)) == {"present": 1}
    assert counts(db.load(again.replace('"a":1', '"a":"1"'), code=1)) == {"conflicting": 1}


def test_bad_values_and_broken_constraints_are_rejects_in_a_dry_run_too(db):
    rows = {
        "a|1|1|1|2020-01-01|{}": "",
        "b|x|1|1|2020-01-01|{}": "plot_id 'x' is not a valid integer",
        "c|9|1|1|2020-01-01|{}": "plot_id '9' is unknown",
        "d|1|1.5|1|2020-01-01|{}": "age '1.5' is not a valid integer",
        "e|1|5000|1|2020-01-01|{}": "age '5000' fails the check sane_age",
        "f|1|1|tall|2020-01-01|{}": "height 'tall' is not a valid numeric",
        "g|1|1|1|2020-02-30|{}": "planted '2020-02-30' is not a valid date",
        "h|1|1|1|03/04/2020|{}": "write it as YYYY-MM-DD",
        "i|1|1|1|2020-01-01|{k}": "props '{k}' is not a valid jsonb",
        "j|1|1": "The row has 3 cells, and the header has 6",
        "k|1|1|1|2020-01-01|{}|more": "The row has 7 cells",
        "l\0|1|1|1|2020-01-01|{}": "NUL",
        "|1|1|1|2020-01-01|{}": "name may not be empty",
        "m|1|99999999999999999999|1|2020-01-01|{}": "age '99999999999999999999' is not a valid integer",
    }
    file = "\n".join(["name|plot_id|age|height|planted|props", *rows])
    report = db.load(file, "--dry-run", code=1)
    found = reasons(report)
    assert [part for line, part in enumerate(rows.values(), 2) if part not in found.get(line, "")] == []
    assert db.load(file, "--skip-rejects", code=1)["problems"] == report["problems"]
    assert db.column("name") == ["a"]


def test_what_only_a_trigger_refuses_is_traced_to_its_line(db):
    db.run(
        """CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not b''; END';
        CREATE TRIGGER no BEFORE INSERT ON tree FOR EACH ROW WHEN (new.name = 'b') EXECUTE FUNCTION no()"""
        if db.is_postgres
        else "CREATE TRIGGER no BEFORE INSERT ON tree WHEN new.name = 'b' BEGIN SELECT raise(ABORT, 'not b'); END"
    )
    file = "name|plot_id\na|1\nb|1\nc|1\nb|1\n"
    assert reasons(db.load(file, code=1)) == dict.fromkeys([3, 5], "The database refuses it: not b.")
    assert not db.column("name")
    assert counts(db.load(file, "--skip-rejects", "--bulk", code=1)) == {"loaded": 2, "rejected": 2}
    assert db.column("name") == ["a", "c"]


def test_rows_that_the_database_drops_fail_the_sum(lite):
    lite.run("CREATE TRIGGER no BEFORE INSERT ON tree WHEN new.name = 'b' BEGIN SELECT raise(IGNORE); END")
    assert "sent 2 rows and wrote 1" in lite.load("name|plot_id\na|1\nb|1\n", code=1)["error"]
    assert not lite.column("name")


def test_outputs_can_be_loaded_and_keep_text_from_a_spreadsheet(db):
    file = 'name|plot_name|note|age\na|north|=1+1|-3\na|north|=1+1|-3\n=cmd()|east|\'+x;@y|-4\nb|south|"t|u"|\n'
    db.load(file, "-o", db.out, "--dry-run", code=1)
    assert (db.out / "nodups_a.tree").read_text() == 'name\tplot_id\tnote\tage\na\t1\t=1+1\t-3\nb\t2\t"t\tu"\t\n'
    assert (db.out / "rejects_a.tree").read_text().split("\n")[1].split("\t")[:5] == [
        "'=cmd()", "east", "''+x;'@y", "-4", "4",
    ]  # fmt: skip
    with (db.out / "report_a.tree.csv").open() as report:
        assert [row[:2] for row in csv.reader(report)] == [["line", "outcome"], ["3", "repeated"], ["4", "rejected"]]
    db.run("INSERT INTO plot (name) VALUES ('east')")
    loaded = [db.command("-i", db.out / f"{kind}_a.tree").out[0] for kind in ("ppd", "nodups", "rejects")]
    assert (loaded, db.column("name")) == (["2", "0", "1"], ["a", "b", "=cmd()"])
    assert db.column("note") == ["=1+1", "t\tu", "'+x;@y"]


def test_names_values_and_maps_are_never_sql(db):
    db.run("""CREATE TABLE "o'd%d" ("a"";--" text UNIQUE, "%(b)s :c" integer CHECK ("%(b)s :c" % 2 = 1),
        plot_id int REFERENCES plot);
        INSERT INTO plot (name) VALUES ('''); DROP TABLE crop; --')""")
    file = '"a"";--"|%(b)s :c|plot_name\n\'); DROP TABLE crop; --|{}|\'); DROP TABLE crop; --\n'
    db.load(file.format(1), name="a.o'd%d")
    db.load(file.format(3), "--on-conflict", "update", "-o", db.out, name="a.o'd%d")
    assert db.rows("""SELECT * FROM "o'd%d" """) == [("'); DROP TABLE crop; --", 3, 3)]
    (db.maps / "tree.nmap").write_text("plot_name\tplot_id\tplot; DROP TABLE crop\tname\tplot_id\t")
    assert "There is no table" in db.load("name|plot_name\na|north\n", code=1)["error"]
    assert db.rows("SELECT count(*) FROM crop") == [(0,)]


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        (
            "a.tree",
            "Trees of 2020\r\n\r\nname;plot_id;height;planted\r\né;1;1,5;25.03.2020\r\n\r\nb;7;;\r\n".encode("cp1252"),
            6,
        ),
        ("tree.csv", 'name,plot_id,height,planted,\n"é",1,1.5,2020-03-25,\nb,7,,,'.encode("utf-16"), 3),
        (
            "a.TREE.gz",
            gzip.compress("name\tplot_id\theight\tplanted\n\né\t1\t1.5\t25 Mar 2020\nb\t7\t\t\n\n".encode()),
            4,
        ),
    ],
    ids=["spreadsheet", "utf-16", "compressed"],
)
def test_a_file_as_people_save_it(lite, name, content, line):
    assert list(reasons(lite.load(content, "--skip-rejects", name=name, code=1))) == [line]
    assert lite.rows("SELECT name, height, planted FROM tree") == [("é", 1.5, str(date(2020, 3, 25)))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "The file is empty"),
        ("name\na\n", "lacks the column 'plot_id' or 'plot_name'"),
        ("name|plot_id|plot_name\na|1|north\n", "both as an id and by name"),
        ("name|plot_id|Name\na|1|b\n", "'name' twice"),
        ("name|plot_id|\na|1|b\n", "Column 3 has values"),
        ('name|plot_id\n"a|1\nb|1\n', "never closes"),
    ],
)
def test_a_file_that_does_not_fit_is_explained(lite, content, message):
    assert message in lite.load(content, code=1)["error"]


def test_wrong_calls(lite):
    file = lite.write("a.tree", "name|plot_id\n")
    assert lite.command("-i", file).out == "0\ta.tree\n"
    assert "--inputDir" in stook("load", "-h").out
    lite.command(code=2)
    lite.command("-i", file.with_name("none.tree"), code=2)
    lite.command("-d", file.parent, "-o", file.parent, code=2)
    assert "no such SQLite file" in stook("load", "-c", f"{lite.url}2", "-i", file, code=1).err


def test_a_small_file_reads_only_the_stored_rows_near_it(db, monkeypatch):
    from stook_services.loader.tables import database, postgres

    rows = ", ".join(f"('t{i}', {1 + i % 2}, '')" for i in range(500))
    db.run(f"INSERT INTO tree (name, plot_id, note) VALUES {rows}")
    kind, read = postgres.Postgres if db.is_postgres else database.Database, []
    export = kind.export
    monkeypatch.setattr(kind, "export", lambda *given: read.append(export(*given)) or read[-1])
    report = db.load("name|plot_id|note\nt1|2|\nt1|1|\nt2|1|\n", "--key", "plot_id,name,note")
    assert counts(report) == {"loaded": 1, "present": 2}
    assert sum(count for count, _ in read) < 10


def test_in_a_folder_a_key_is_for_the_tables_that_have_it(lite):
    lite.write("a.plot", "name\neast\n")
    file = lite.write("a.tree", "name|plot_name\na|east\n")
    assert stook("load", "-c", lite.url, "-d", file.parent, "--key", "name,plot_name").lines == [
        "1\ta.plot",
        "1\ta.tree",
    ]
    assert "Did you mean 'name'?" in lite.command("-i", file, "--key", "nme", code=1).err


def test_wide_rows_get_more_memory_when_they_need_it(lite, monkeypatch):
    from stook_services.loader.tables import folder

    monkeypatch.setattr(folder, "_ENGINE_MEMORY", 4 << 20)
    monkeypatch.setattr(folder, "_MEMORY_PER_THREAD", 4 << 20)
    assert lite.load("name|plot_id|note\n" + "".join(f"t{i}|1|{'x' * 2000}\n" for i in range(3000)))["loaded"] == 3000


def test_rejects_mean_the_same_without_the_other_rows(lite):
    file = "name|plot_name|height|planted\na|north|1.234,5|25/03/2020\nb|east|1.234|03/04/2020\nc|north\n"
    lite.load(file, "-o", lite.out, code=1)
    lite.run("INSERT INTO plot (name) VALUES ('east')")
    assert "The row has 2 cells" in lite.command("-i", lite.out / "rejects_a.tree", "--skip-rejects", code=1).err
    assert lite.rows("SELECT name, height, planted FROM tree") == [("b", 1234, "2020-04-03")]


def test_a_key_that_a_trigger_changes_is_refused(db):
    db.run(
        """CREATE FUNCTION up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.name = upper(new.name); RETURN new; END';
        CREATE TRIGGER up BEFORE INSERT ON tree FOR EACH ROW EXECUTE FUNCTION up()"""
        if db.is_postgres
        else "CREATE TRIGGER up AFTER INSERT ON tree BEGIN UPDATE tree SET name = upper(name); END"
    )
    report = db.load("name|plot_id\nA|1\nb|1\n", code=1)
    assert (report["line"], "second load would add it again" in report["error"], db.column("name")) == (3, True, [])
    assert db.load("name|plot_id\nA|1\nB|1\n")["loaded"] == 2


def test_sqlite_neither_replaces_a_row_nor_turns_text_into_a_number(lite):
    lite.run("""CREATE TABLE tag (code text UNIQUE, name string NOT NULL UNIQUE, slot int UNIQUE ON CONFLICT REPLACE
        DEFAULT 1, plot_id int REFERENCES PLOT); INSERT INTO tag (name) VALUES ('old')""")
    found = reasons(lite.load("code|name|plot_id\n|007|1\n|new|1\n", "--skip-rejects", name="a.tag", code=1))
    assert "would store it as a number" in found[2] and "UNIQUE constraint failed: tag.slot" in found[3]
    lite.load("code|name|plot_id\n|old|2\n", "--on-conflict=update", name="a.tag")
    assert lite.rows("SELECT name, plot_id FROM tag") == [("old", 2)]
