import csv
import io
import random
from collections import Counter

import pytest

from stook.errors import InputError
from stook.tables import reader
from stook.tables.engine import Engine
from stook.tables.reader import Table

CLEAN = [("1", "Ana, B", "x"), ("2", "é", None)]


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path, 1 << 28) as opened:
        yield opened


def opened(engine, content, columns=("id", "full name", "note"), name="t.csv", **options):
    path = engine.scratch / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Table(engine, path, name, columns, **options)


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
        ' ID ,Full  Name,NOTE\n1,"Ana, B",x\n2,é\n',
        'id,full name,note,,\n1,"Ana, B",x,,\n2,é,,,,,\n',
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(engine, content, every_column):
    table = opened(engine, content, (), every_column=True) if every_column else opened(engine, content)
    assert rows(engine, table) == Counter(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_named_encoding(engine, encoding):
    content = 'id,full name,note\n1,"Ana, B",x\n2,é,\n'.encode(encoding)
    assert rows(engine, opened(engine, content, encoding=encoding)) == Counter(CLEAN)
    with pytest.raises(InputError, match="name its encoding"):
        opened(engine, content)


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
    monkeypatch.setattr(reader, "_USUAL_ROW_BYTES", 64)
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
