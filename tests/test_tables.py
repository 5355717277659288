import csv
import io
import random
from collections import Counter
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from stook.errors import InputError
from stook.tables import delimited
from stook.tables.engine import Engine
from stook.tables.reader import Dialect, open_table

CLEAN = [("1", "Ana, B", "x"), ("2", "é", None)]


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path, 1 << 28) as opened:
        yield opened


def opened(engine, content, columns=("id", "full name", "note"), name="t.csv", every_column=False, **dialect):
    path = engine.scratch / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_table(engine, path, name, columns, Dialect(**dialect), every_column=every_column)


def rows(engine, table):
    return Counter(engine.rows(f"FROM {table.load()[0]}"))


@pytest.mark.parametrize("every_column", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        'id,full name,note\n1,"Ana, B",x\n2,é,\n',
        'id,full name,note\n1,"Ana, B",x\n2,é,',
        '\ufeff"id","full name","note"\r\n"1","Ana, B","x"\r\n"2","é",""\r\n',
        "id;full name;note\r1;Ana, B;x\r2;é;\r",
        "id\tfull name\tnote\r\n1\tAna, B\tx\n2\té\t\r\n",
        "sep=|\nid|full name|note\n1|Ana, B|x\n2|é|\n",
        '\n\nid,full name,note\n\n1,"Ana, B",x\n,,\n  \n , ,\n2,é,\n\n',
        'Staff export,,\n"Made on 1 May,\r\nby night",,\n,,\nid,full name,note\n1,"Ana, B",x\n2,é,\n',
        "Staff, as of May\nid;full name;note\n1;Ana, B;x\n2;é;\n",
        "Staff, as of May\nMade by us, by night\n\nid;full name;note\n1;Ana, B;x\n2;é;\n",
        'Staff, as of May, by night\n\nid,full name,note\n1,"Ana, B",x\n2,é,\n',
        ' ID ,Full  Name,NOTE\n1,"Ana, B",x\n2,é\n',
        'id,full name,note,,\n1,"Ana, B",x,,\n2,é,,,,,\n',
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(engine, content, every_column):
    table = opened(engine, content, (), every_column=True) if every_column else opened(engine, content)
    assert rows(engine, table) == Counter(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("plain_rows", [0, 50_000])
def test_the_encodings_that_spreadsheets_save(engine, encoding, plain_rows):
    content = "id,full name,note\n" + "0,a,b\n" * plain_rows + '1,"Ana, B",x\n2,é,\n'
    assert rows(engine, opened(engine, content.encode(encoding))) == Counter(CLEAN + [("0", "a", "b")] * plain_rows)


def test_another_encoding_must_be_named(engine):
    content = b"id\n" + "Иванова".encode("cp1251")
    assert rows(engine, opened(engine, content, ["id"], encoding="cp1251")) == Counter([("Иванова",)])
    with pytest.raises(InputError, match=r"line 2: .* name its encoding"):
        opened(engine, content, ["id"])


@pytest.mark.parametrize("between", [0, 50_000])
def test_a_file_of_two_encodings_is_refused(engine, between):
    with pytest.raises(InputError, match=f"line {3 + between}: The file is not UTF-8 text throughout"):
        opened(engine, "id\nJosé\n".encode() + b"a\n" * between + "René\n".encode("cp1252"), ["id"]).load()


@pytest.mark.parametrize("between", [0, 50_000])
@pytest.mark.parametrize("text", ["5 μg", "5€", "TGFβ", "ΔT", "王", "😀", "ș", "≤ 5", "™", "LÓPEZ", "Nguyễn", "я"])
def test_utf8_with_a_stray_byte_is_not_taken_for_western_text(engine, text, between):
    with pytest.raises(InputError, match="line 2: The file is not UTF-8 text throughout"):
        opened(engine, b"id\ncaf\xe9\n" + b"a\n" * between + f"{text}\n".encode(), ["id"]).load()


@pytest.mark.parametrize(
    "text", ["«\xa0café\xa0»", "„Spaß“", "NESCAFÉ®", "“IRMÃ”", "3\xa0\xd7\xa04", "“olé…”", "Úžasný"]
)
def test_western_text_that_is_utf8_by_chance_is_read(engine, text):
    content = f"id\nLe thé est à côté de la fenêtre\n{text}\n".encode("cp1252")
    assert (text,) in rows(engine, opened(engine, content, ["id"]))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Staff report, March 2020\n\nid;name;pay\n1;A;1,5\n2;B;2,5\n", ["id", "name", "pay"]),
        ("Staff,March\nid\tpay\n1\t1,5\n2\t2,5\n", ["id", "pay"]),
        ("Staff report, March 2020\n\nid,name\n1,A\n", ["id", "name"]),
        ("id, name\n\n1,A\n", ["id", "name"]),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", ["id", "tags"]),
        (",name\n0,a\n1,a\n", ["name"]),
        ('"","name"\n"x","a"\n', ["name"]),
    ],
)
def test_the_header_is_found_without_knowing_any_column(engine, content, columns):
    assert opened(engine, content, (), every_column=True).columns == columns


@pytest.mark.parametrize(
    "content",
    ['1,"Ana, B",x\n2,é,\n', "\ufeff1\tAna, B\tx\r\n2\té\t\r\n", '\ufeff"1";Ana, B;x\r2;é\r', "\n1|Ana, B|x\n2|é|"],
)
def test_a_table_without_a_header(engine, content):
    names = ("id", "full name", "note")
    assert rows(engine, opened(engine, content, names=names)) == Counter(CLEAN)
    assert rows(engine, opened(engine, content, ["1", "2", "3"], names=())) == Counter(CLEAN)


def test_a_header_that_appears_is_not_data(engine):
    content = 'ID,full name,note\n1,"Ana, B",x\n2,é,\n'
    assert rows(engine, opened(engine, content, names=("id", "full name", "note"))) == Counter(CLEAN)


@pytest.mark.parametrize(
    ("content", "kept", "note"),
    [
        ("id,v\na,1\nb,2.5\nTotal,3.5\n", 2, "'Total' on line 4, adds up"),
        ('id;v\r\na;1.000,1\r\nb;0,2\r\n;\r\n"GRAND TOTAL:";1.000,30 €\r\n;\r\n', 2, "on line 5, adds up"),
        ("n,id,v\n,a,1\n,b,n/a\n,c,2\n,Sum,3", 3, "adds up"),
        ("id\tv\na\t1\nb\t2\nSumme\t3\n".encode("utf-16"), 2, "adds up"),
        ("id,seat,v\na,x,-1\nb,y,-2\nTotal,-,-3\n", 2, "adds up"),
        ("id,v\nShell,1\nBP,2\nTotal,4\n", 3, "was read as data"),
        ("id,v\nShell,1\nTotal,1\n", 2, "was read as data"),
        ("id,v\na,0\nTotal,0\nb,2\nTotal,2\n", 4, "was read as data"),
        ("id,v\na,1\nb,2\nTotal,\n", 3, "was read as data"),
        ("id,v,seat\na,1,x\nb,2,y\nTotal,3,Paris\n", 3, ""),
        ("id,v\na,1\nb,2\nTotal Recall,3\n", 3, ""),
        ("id,v\na,1\nb,2\nTotal,3\nc,0\n", 4, ""),
    ],
)
def test_a_last_row_that_adds_up_the_others_is_no_data(engine, content, kept, note):
    table = opened(engine, content, ["id", "v"])
    assert rows(engine, table).total() == len(engine.rows(f"FROM {table.with_lines()}")) == kept
    assert [note in each for each in table.notes] == [True] * bool(note)


def test_a_workbooks_totals_are_no_data(engine):
    sheet = {"A1": ["id", "v"], "A2": ["a", 0.1], "A3": ["b", 0.2], "A5": ["Total", 0.3]}
    table = opened(engine, workbook(engine, Costs=sheet), ["id", "v"])
    assert rows(engine, table) == Counter([("a", "0.1"), ("b", "0.2")])
    assert "on line 5, adds up" in table.notes[0]


def workbook(engine, **sheets):
    with xlsxwriter.Workbook(engine.scratch / "book", {"default_date_format": "dd/mm/yy"}) as book:
        for title, cells in sheets.items():
            sheet = book.add_worksheet(title)
            for place, row in cells.items():
                sheet.write_row(place, row)
    return (engine.scratch / "book").read_bytes()


def test_a_workbook_reads_as_the_clean_table(engine):
    staff = {"A1": ["Staff export"], "B3": ["ID ", "Full name", "note"], "B4": [1, "Ana, B", "x"], "B6": [2, "é"]}
    content = workbook(engine, About={"A1": ["Made by night"]}, Empty={}, Staff=staff)
    table = opened(engine, content)
    assert rows(engine, table) == Counter(CLEAN)
    assert table.notes[0] == "the sheet 'Staff' was read, and not 'About', 'Empty'."
    with pytest.raises(InputError, match=r"There is no sheet 'Staf'\. Did you mean 'Staff'"):
        opened(engine, content, sheet="Staf")
    with pytest.raises(InputError, match="cannot be read"):
        opened(engine, content[:-100])


def test_a_workbooks_values_are_spelled_as_text(engine):
    cells = {
        "007": "007",
        7: "7",
        0.1 + 0.2: "0.3",
        1e-7: "0.0000001",
        123456789012345: "123456789012345",
        True: "TRUE",
        date(2020, 3, 4): "2020-03-04",
        datetime(2020, 3, 4, 5, 6): "2020-03-04T05:06:00",
        "two\nlines": "two\nlines",
    }
    content = workbook(engine, S={"B3": ["v"], **{f"B{4 + i}": [cell] for i, cell in enumerate([*cells, "last"])}})
    table = opened(engine, content, ["v"])
    assert engine.rows(f"FROM {table.with_lines()} ORDER BY line") == list(
        zip([*cells.values(), "last"], range(4, 14), strict=True)
    )


def test_a_workbooks_errors_and_formulas_without_a_result_are_noted(engine):
    with xlsxwriter.Workbook(engine.scratch / "book") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["id", "v", "unused"])
        sheet.write_column("B3", [1, 2, 3, 4])
        for place, result in {"C3": "#DIV/0!", "C4": "#N/A", "C5": "", "C6": 2.5, "D3": "#REF!"}.items():
            sheet.write_formula(place, "=1+1", value=result)
    table = opened(engine, (engine.scratch / "book").read_bytes(), ["id", "v"])
    assert rows(engine, table) == Counter([("1", None), ("2", None), ("3", None), ("4", "2.5")])
    assert table.notes == [
        "2 cells with an error in 'v', read as empty (first, #DIV/0! in row 3).",
        "1 formula in the workbook with no saved result, read as empty (first, C5). "
        "Open it in a spreadsheet program, and save it.",
    ]


def test_a_sheet_with_a_cell_in_its_far_corner_is_refused(engine):
    with pytest.raises(InputError, match="past the limit of 50,000,000 cells"):
        opened(engine, workbook(engine, S={"A1": ["id"], "XFD1048576": ["x"]}), ["id"])


def test_a_parquet_files_values_are_spelled_as_text(engine):
    query = """SELECT 7::DOUBLE AS "ID", '007' AS a, '' AS b, 1.50 AS c, TIMESTAMPTZ '2020-03-04 05:06:07+01' AS d,
        DATE '2020-03-04' AS e, 'NaN'::DOUBLE AS f, true AS g"""
    content = engine.write_parquet(query)[0].read_bytes()
    expected = ("7", "007", None, "1.50", "2020-03-04T04:06:07Z", "2020-03-04", None, "true")
    assert rows(engine, opened(engine, content, ["id", *"abcdefg"])) == Counter([expected])
    with pytest.raises(InputError, match="cut off"):
        opened(engine, content[:-9], ["id"])


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_parquet_timestamp_keeps_its_zone(engine, unit):
    moments = pa.array([datetime(2020, 3, 4, 10, tzinfo=UTC)], pa.timestamp(unit, "Europe/Paris"))
    pq.write_table(pa.table({"v": moments}), content := io.BytesIO())
    assert rows(engine, opened(engine, content.getvalue(), ["v"])) == Counter([("2020-03-04T10:00:00Z",)])


def test_a_sound_parquet_file_is_not_blamed_for_another_fault(engine):
    table = opened(engine, engine.write_parquet("SELECT 'a' AS v")[0].read_bytes(), ["v"])
    with pytest.raises(InputError, match=r"cannot be read\. Conversion Error"):
        table.load("SELECT c0::INT FROM {}".format)


def test_a_table_of_one_column_has_no_separator(engine):
    assert rows(engine, opened(engine, "id\na;\nb;c\nd;\n", ["id"])) == Counter([("a;",), ("b;c",), ("d;",)])


def test_a_header_with_a_line_break_loses_no_rows(engine):
    assert rows(engine, opened(engine, 'id,"full\nname",note\r\n1,"Ana, B",x\r\n2,é,\r\n')) == Counter(CLEAN)


def test_a_cell_may_be_large_up_to_the_limit(engine):
    assert rows(engine, opened(engine, f"a,b\n1,{'x' * 5_000_000}\n", ["b"])) == Counter([("x" * 5_000_000,)])
    with pytest.raises(InputError, match="line 3: A cell is larger than the limit of 16 MB"):
        opened(engine, f'a,b\n1,2\n1,"{"x" * 17_000_000}"\n', ["b"]).load()


@pytest.mark.parametrize(
    "middle", ['1,"' + "x\n" * 3_000_000 + '"\n', "1," + "x" * 5_000_000 + "\n"], ids=["lines", "line"]
)
@pytest.mark.parametrize("after", [0, 300_000])
def test_no_row_is_lost_around_a_large_one(engine, middle, after):
    assert opened(engine, "a,b\n" + "1,2\n" * 300_000 + middle + "3,4\n" * after, ["a"]).load()[1] == 300_001 + after


def test_an_open_quote_early_in_a_large_file_fails(engine):
    with pytest.raises(InputError, match="line 3: A quote opens"):
        opened(engine, 'a,b\n1,2\n1,"2\n' + "3,4\n" * 2_000_000, ["a"]).load()


@pytest.mark.parametrize("seed", range(10))
def test_rows_are_those_that_python_reads_wherever_the_buffers_end(engine, monkeypatch, seed):
    monkeypatch.setattr(delimited, "USUAL_ROW_BYTES", 64)
    dice = random.Random(seed)
    cells = ["1", "", "é", " ", '"1,2"', '"\n1,2\n3,4\n"', '""', '"a""\r\n""b"', '",\n,"']
    for _ in range(40):
        ending = dice.choice(["\n", "\r\n"])
        lines = [",".join(dice.choices(cells, k=2)) + ending for _ in range(dice.randrange(300))]
        odd = ["", "", "", "\n", "\r\n", "1,2\n", "1,2\r\n", "1,2\r", "1" + ending, '1, "2"' + ending, '1,2"' + ending]
        lines.insert(dice.choice([0, len(lines), dice.randint(0, len(lines))]), dice.choice(odd))
        body = "".join(lines)
        expected = ([*row, ""][:2] for row in csv.reader(io.StringIO(body, newline="")) if "".join(row).strip(" "))
        table = opened(engine, dice.choice(["", "title" + ending, ending]) + f"a,b{ending}{body}", ["a", "b"])
        assert rows(engine, table) == Counter(tuple(cell or None for cell in row) for row in expected)


def test_the_real_journals_file_reads_whole(engine, real_data):
    content = (real_data / "harvest/csv/journals-dirty.tsv").read_bytes()
    expected = [line for line in content.split(b"\r")[1:] if line.strip()]
    assert opened(engine, content, ["name", "issn"]).load()[1] == len(expected)


def random_file(records, dice):
    ending, quoting = dice.choice(["\n", "\r\n"]), dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text := io.StringIO(), lineterminator=ending, quoting=quoting).writerows([["a", "b"], *records])
    return dice.choice(["", "", "title\n", "title" + ending * 2]) + text.getvalue().removesuffix(
        dice.choice(["", ending])
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_changed_rows_are_exactly_the_difference_of_the_files(engine, seed):
    """Cells hold what looks like other rows, so a cut in the wrong place would show."""
    dice = random.Random(seed)
    cells = ["1", "2", "", "\ufeff", "1,2", "\n1,2\n", '"', 'x"\n"y', "\r\n2,1\r\n", "é" * 3000]

    def record():
        return dice.choices(cells, k=2)

    aligned = 0
    for _ in range(25):
        old = [record() for _ in range(dice.randrange(30))]
        new = list(old)
        for _ in range(dice.randrange(5)):
            place = dice.randint(0, len(new))
            new[place : place + dice.randrange(3)] = [record() for _ in range(dice.randrange(3))]
        style = dice.random()
        tables = [
            opened(engine, random_file(each, random.Random(style)), ["a", "b"], name)
            for each, name in ((old, "old"), (new, "new"))
        ]
        counts = [Counter(tuple(cell or None for cell in row) for row in each if any(row)) for each in (old, new)]
        assert [rows(engine, table) for table in tables] == counts
        if found := tables[1].changes_since(tables[0]):
            aligned += 1
            counts[1].subtract(counts[0])
            assert {row[:2]: row[2] for row in engine.rows(f"FROM {found[0]}")} == {
                k: n for k, n in counts[1].items() if n
            }
    assert aligned > 10


@pytest.mark.parametrize("row", ['5" disk,2\n', "1\n", '1,"open\n', "1,2,3\n", "1,2\r\n", "1"])
def test_an_irregular_change_is_left_to_the_parser(engine, row):
    old = opened(engine, "a,b\n1,2\n3,4\n", ["a"], "old")
    assert opened(engine, f"a,b\n0,0\n1,2\n{row}" + "3,4\n" * row.endswith("\n"), ["a"]).changes_since(old) is None


def test_the_engine_sums_rightly_after_an_outer_join_with_nothing(tmp_path):
    with Engine(tmp_path, 1 << 28) as engine:
        rows, _ = engine.table("SELECT 'a' AS key, 1::BIGINT AS n")
        nothing, _ = engine.table("SELECT '' AS other, '' AS kind WHERE false")
        joined = f"{rows} LEFT JOIN {nothing} ON other = key AND kind = 'x'"
        assert engine.rows(f"SELECT key FROM {joined} GROUP BY key HAVING sum(n) <> 0") == [("a",)]
