import csv
import gzip
import io
import json
import random
import re
import shutil
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyoxigraph as ox
import pytest
import xlsxwriter

from support import ROOT, XSD, call, canonical, mapped, short, stook, yarrrml

RML = """@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix rml: <http://semweb.mmlab.be/ns/rml#> .
@prefix ql: <http://semweb.mmlab.be/ns/ql#> . @prefix e: <http://e/> .
<#M> rml:logicalSource [ rml:source "t.csv" ; rml:referenceFormulation ql:CSV ] ;
  rr:subjectMap [ rr:template "http://e/{id}" ] ;
  rr:predicateObjectMap [ rr:predicate e:p ; rr:objectMap [ rml:reference "v" ] ] .
"""


def run(project, mapping, rows, *flags, code=0, name="m.yml", header=("id", "v")):
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    project.write("t.csv", text.getvalue())
    return stook("map", project.write(name, mapping), *flags, code=code)


def objects(outcome):
    return [line.split(" ", 2)[2][:-2] for line in sorted(outcome.lines)]


def typed(project, datatype, cells, *flags, code=0):
    outcome = run(project, yarrrml(["e:p", "$(v)", f"xsd:{datatype}"]), enumerate(cells), *flags, code=code)
    return [each.removesuffix(f"^^<{XSD}{datatype}>").strip('"') for each in objects(outcome)], outcome.err


def test_literals_are_spelled_as_the_rdf_parser_spells_them(project):
    cells = [
        'say "x"',
        "a\\b",
        "two\r\nlines",
        " spaces ",
        "\t\x00\x08\x0b\x0c\x1f\x7f\x80\u2028\ufffe\uffff😀",
        "007",
        "NULL",
    ]
    assert objects(run(project, yarrrml(["e:p", "$(v)"]), enumerate([*cells, ""]))) == [
        str(ox.Literal(each)) for each in cells
    ]


def test_templates_percent_encode_all_but_the_unreserved_characters(project):
    cells = {"a b/c?d#e%20": "a%20b%2Fc%3Fd%23e%2520", "é 王~._-": "é%20王~._-", "é\ue000\x85\n": "é%EE%80%80%C2%85%0A"}
    outcome = run(project, yarrrml(["e:p", "e:x/$(v)~iri"]), enumerate(cells))
    assert objects(outcome) == [f"<http://e/x/{each}>" for each in cells.values()]


def test_every_iri_from_a_cell_is_valid_or_reported(project):
    dice = random.Random(1)
    pieces = [
        "http://",
        "a:",
        "/",
        "//",
        "b",
        "é",
        ":",
        "8",
        "@",
        "#",
        "?",
        "%",
        "%41",
        " ",
        "[",
        "]",
        "[::1]",
        "[:::]",
        "[1:2:3:4:5:6:7::]",
        "[::1.2.3.4]",
        "<",
        "\ue000",
    ]
    cells = sorted(
        {"".join(dice.choices(pieces[:2]) + dice.choices(pieces, k=dice.randint(0, 5))) for _ in range(4000)}
    )

    def valid(text):
        try:
            return str(ox.NamedNode(text))
        except ValueError:
            return None

    outcome = run(project, yarrrml(["e:p", "$(v)~iri"]), enumerate(cells), code=1)
    assert set(objects(outcome)) == set(map(valid, cells)) - {None}


def test_a_bad_value_is_reported_with_its_row_and_the_rest_is_written(project):
    outcome = run(
        project, yarrrml(["e:p", "$(v)~iri"]), [["x\ny", "http://e/ok"], [2, "not an iri"], [3, "rel"]], code=1
    )
    assert objects(outcome) == ["<http://e/ok>"]
    assert "t.csv, line 4: 'not an iri', from 'v', is not a valid IRI" in outcome.err
    assert objects(run(project, yarrrml(["e:p", "$(v)~iri"]), [[3, "rel"]], "--base", "http://b/")) == [
        "<http://b/rel>"
    ]


def test_null_markers_are_absent_where_a_typed_value_is_wanted_and_are_counted(project):
    values, told = typed(project, "date", ["NULL", "\\N", "2020-01-02", " "])
    assert values == ["2020-01-02"] == typed(project, "date", ["NULL", "-", "2020-01-02"], "--null", "-")[0]
    assert "t.csv: 2 rows with a null marker (NULL or \\N) in 'v', read as absent." in told
    assert objects(
        run(project, yarrrml(["e:p", "$(v)"]), enumerate(["NULL", "-", "n/a"]), "--null", "-", "--null", "n/a")
    ) == ['"NULL"']


@pytest.mark.parametrize(
    ("datatype", "cells", "expected"),
    [
        ("date", ["2020-03-04", " 2020-03-04 ", "2020/3/4", "20200304", "2020-03-04 00:00:00"], ["2020-03-04"] * 5),
        ("date", ["4 Mar 2020", "March 4, 2020", "04-MAR-2020", "2020-3-4"], ["2020-03-04"] * 4),
        ("date", ["03/04/2020", "25/04/2020"], ["2020-04-03", "2020-04-25"]),
        ("date", ["3/4/2020", "4/25/2020"], ["2020-03-04", "2020-04-25"]),
        ("date", ["03.04.2020", "13.04.2020", "2020-01-02Z"], ["2020-04-03", "2020-04-13", "2020-01-02Z"]),
        ("date", ["04/04/2020", "2020-02-29"], ["2020-04-04", "2020-02-29"]),
        (
            "dateTime",
            ["2020-03-04", "2020-03-04 05:06:07.5+01:00"],
            ["2020-03-04T00:00:00", "2020-03-04T05:06:07.5+01:00"],
        ),
        ("dateTime", ["4/25/2020 1:02 PM", "2020-03-04T05:06"], ["2020-04-25T13:02:00", "2020-03-04T05:06:00"]),
        ("integer", ["01", "+2", "1,234,567", "3.0", "9" * 50], ["01", "+2", "1234567", "3", "9" * 50]),
        ("integer", ["12,000", "1,500"], ["12000", "1500"]),
        ("decimal", ["1.50", "1,234.5", "1,234"], ["1.50", "1234.5", "1234"]),
        ("decimal", ["1,5", "1.234,50", "1.234"], ["1.5", "1234.50", "1234"]),
        ("decimal", ["1.5e-3", "-12E+2", "0e5", "1.25E1"], ["0.0015", "-1200", "0", "12.5"]),
        ("double", ["1e3", "INF", "1.234"], ["1e3", "INF", "1.234"]),
        ("boolean", ["TRUE", "no", "1"], ["true", "false", "1"]),
        ("gYear", ["2020"], ["2020"]),
        ("integer", ["2.500", "1.234.567"], ["2500", "1234567"]),
        ("date", ["Wednesday, March 4, 2020", "4. March 2020", "2020.03.04 12:00 AM"], ["2020-03-04"] * 3),
        (
            "time",
            ["8:05:00", "8:05", "12:05:01.5 am", "8:05 PM", "08:05:00+02"],
            ["08:05:00", "08:05:00", "00:05:01.5", "20:05:00", "08:05:00+02:00"],
        ),
        *(
            (
                datatype,
                [
                    "2020-03-04 10:00:00+02",
                    "2020-03-04T10:00:00+0530",
                    "2020-03-04 10:00:00 UTC",
                    "4/25/2020 8:00 -0500",
                ],
                [
                    "2020-03-04T10:00:00+02:00",
                    "2020-03-04T10:00:00+05:30",
                    "2020-03-04T10:00:00Z",
                    "2020-04-25T08:00:00-05:00",
                ],
            )
            for datatype in ("dateTime", "dateTimeStamp")
        ),
        *(
            (datatype, cells, cells)
            for datatype, cells in {
                "dayTimeDuration": ["P1DT2H", "-PT0.5S"],
                "yearMonthDuration": ["P1Y2M", "P3M"],
                "base64Binary": ["YQ==", "YWI=", "YWJj", "YWJj ZA=="],
                "language": ["pt-BR"],
                "token": ["a b"],
                "Name": ["é:1-x"],
                "QName": ["a:b"],
                "NMTOKEN": ["1.5"],
                "gMonthDay": ["--02-29", "--12-31"],
            }.items()
        ),
    ],
)
def test_a_value_in_another_spelling_gives_the_right_literal(project, datatype, cells, expected):
    assert typed(project, datatype, cells)[0] == expected


@pytest.mark.parametrize(
    ("datatype", "cell"),
    [
        *(("date", each) for each in ("2021-02-29", "2020-13-01", "4/25/20", "25-Apr-20", "2020", "2020-03-04 10:00")),
        ("dateTime", "2020-03-04T25:00:00"),
        ("integer", "1.5"),
        ("byte", "128"),
        ("positiveInteger", "0"),
        ("decimal", "1,23,4"),
        ("decimal", "-"),
        ("boolean", "maybe"),
        ("gYear", "20"),
        ("duration", "P"),
        *(("time", each) for each in ("25:10:00", "13:05 PM", "8:5", "8:05+15", "8:05 EST")),
        ("dateTime", "2020-03-04 10:00:00 CET"),
        ("dateTimeStamp", "2020-03-04T10:00:00"),
        ("dayTimeDuration", "P1Y"),
        ("yearMonthDuration", "P1D"),
        ("base64Binary", "YWJ"),
        ("hexBinary", "0g"),
        ("language", "en_GB"),
        ("normalizedString", "a\tb"),
        ("token", "a  b"),
        ("Name", "1a"),
        ("NCName", "a:b"),
        ("gMonthDay", "--02-30"),
    ],
)
def test_an_ill_typed_literal_is_never_written(project, datatype, cell):
    values, told = typed(project, datatype, [cell], code=1)
    assert values == []
    assert f"t.csv, line 2: {cell!r}, from 'v', is not a valid xsd:{datatype}" in told


@pytest.mark.parametrize(
    ("datatype", "cell", "flag", "convention", "expected"),
    [
        ("date", "03/04/2020", "dates", "day-first", "2020-04-03"),
        ("decimal", "1,234", "decimal-mark", "comma", "1.234"),
        ("integer", "2.500", "decimal-mark", "comma", "2500"),
        ("integer", "3.000", "decimal-mark", "point", "3"),
    ],
)
def test_an_ambiguous_value_names_the_setting_that_settles_it(project, datatype, cell, flag, convention, expected):
    values, told = typed(project, datatype, [cell], code=1)
    assert values == []
    assert f"'{flag.replace('-', '_')}: {convention}'" in told
    assert typed(project, datatype, [cell], f"--{flag}", convention)[0] == [expected]


def test_three_decimals_throughout_are_not_taken_for_thousands(project):
    values, told = typed(project, "integer", ["2.500", "3.000"], code=1)
    assert values == []
    assert told.count("can be read two ways") == 2


def write_typed(project, kind, cells):
    """Returns the source, for a mapping."""
    if kind == "json":
        project.write("t.json", json.dumps([{"id": i, "v": cell} for i, cell in enumerate(cells)]))
        return ["t.json~jsonpath", "$[*]"]
    if kind == "parquet":
        pq.write_table(pa.table({"id": range(len(cells)), "v": cells}), project.folder / "t.parquet")
        return "t.parquet"
    with xlsxwriter.Workbook(project.folder / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["id", *range(len(cells))])
        sheet.write_column("B1", ["v", *cells])
    return "t.xlsx"


@pytest.mark.parametrize("flags", [[], ["--decimal-mark", "comma"]])
@pytest.mark.parametrize("kind", ["json", "xlsx"])
@pytest.mark.parametrize("value", ["$(v)", "+$(v)", call("grel:string_trim", valueParameter="$(v)")], ids=str)
def test_only_text_is_read_with_a_decimal_comma(project, kind, flags, value):
    source = write_typed(project, kind, [1.234, "1,5", "1.234"])
    pair = {"p": "e:p", "o": {**(value if isinstance(value, dict) else {"value": value}), "datatype": "xsd:decimal"}}
    outcome = stook("map", project.write("m.yml", yarrrml(pair, source=source)), *flags)
    assert [each.split('"')[1].lstrip("+") for each in objects(outcome)] == ["1.234", "1.5", "1234"]


@pytest.mark.parametrize("flags", [[], ["--decimal-mark", "comma"]])
@pytest.mark.parametrize(
    ("kind", "number"), [("json", float), ("xlsx", float), ("parquet", float), ("parquet", Decimal)]
)
def test_a_number_is_never_ambiguous(project, kind, number, flags):
    source = write_typed(project, kind, [number("2.125"), number("3.000")])
    mapping = project.write("m.yml", yarrrml(["e:p", "$(v)", "xsd:integer"], source=source))
    outcome = stook("map", mapping, *flags, code=1)
    assert short(outcome) == ['1 p "3"^^integer']
    assert "'2.125', from 'v', is not a valid xsd:integer" in outcome.err


def test_a_constant_is_not_read_with_a_decimal_comma(project):
    outcome = run(project, yarrrml(["e:p", "1.250", "xsd:decimal"]), [[1, 2]], "--decimal-mark", "comma")
    assert short(outcome) == ['1 p "1.250"^^decimal']


@pytest.mark.parametrize("path", ["v", "v[*]", "$..v[*]"])
def test_a_json_decimal_keeps_its_digits(project, path):
    numbers = ["1234567890123456.78", "19.999999999999999999", "1.234"]
    project.write("t.json", f"""[{{"id": "a\\" 0.12345678901234567891", "v": [{", ".join(numbers)}, "1,5"]}}]""")
    mapping = yarrrml(
        ["e:p", f"$({path})", "xsd:decimal"], ["e:q", "$(id)"], subject="e:s", source=["t.json~jsonpath", "$[*]"]
    )
    assert short(stook("map", project.write("m.yml", mapping))) == [
        *(f's p "{each}"^^decimal' for each in sorted([*numbers, "1.5"])),
        r's q "a\" 0.12345678901234567891"',
    ]


def test_digits_that_a_filter_needs_rounded_are_noted(project):
    project.write("t.json", '[{"id": 1, "v": 19.999999999999999999}]')
    mapping = yarrrml(["e:p", "$(v)", "xsd:decimal"], source=["t.json~jsonpath", "$[?(@.v > 1)]"])
    outcome = stook("map", project.write("m.yml", mapping))
    assert short(outcome) == ['1 p "20.0"^^decimal']
    assert "1 number rounded" in outcome.err


def test_a_parquet_list_of_decimals_keeps_its_digits(project):
    source = write_typed(project, "parquet", [[Decimal("1234567890123456.789"), Decimal("1.234")]])
    mapping = project.write("m.yml", yarrrml(["e:p", "$(v)", "xsd:decimal"], source=source))
    outcome = stook("map", mapping, "--decimal-mark", "comma")
    assert short(outcome) == ['0 p "1.234"^^decimal', '0 p "1234567890123456.789"^^decimal']


@pytest.mark.parametrize("kind", ["json", "xlsx"])
def test_a_sync_follows_numbers_and_text_as_they_trade_places(project, kind):
    for cells in ([1.234, 7], [1.234, "1,5"], ["1.234", "1,5"], [1.234, "1,5"], ["1.234", 7]):
        mapping = project.write(
            "m.yml", yarrrml(["e:p", "$(v)", "xsd:decimal"], source=write_typed(project, kind, cells))
        )
        project.configure(hr=mapped(f"t.{kind}", guard=False)).sync()
        assert sorted(line.rsplit(" ", 2)[0] + " ." for line in project.export()) == sorted(stook("map", mapping).lines)


def test_rows_without_a_graph_or_a_predicate_are_counted(project):
    told = run(project, yarrrml(["e:p", "x"], graph="e:g$(v)"), [[1, ""], [2, "x"]]).err
    assert "t.csv: 1 row with nothing in 'v', and so no graph for their triples, which are left out." in told
    assert "1 row with nothing in 'v', and so no predicate" in run(project, yarrrml(["e:$(v)", "x"]), [[1, ""]]).err


def test_a_cell_that_is_put_after_the_base_is_counted(project):
    project.write("data/t.csv", "id,v\n1,N/A\n2,www.x.org/a\n3,http://x.org/\n4,\n")
    project.configure(hr=mapped()).write("m.yml", yarrrml(["e:p", "$(v)~iri"]))
    assert project.sync()["notes"] == [
        "t.csv: 2 rows with an IRI from 'v' that has no scheme, and was put after http://e/."
    ]


def test_a_new_row_that_settles_a_column_rereads_the_others(project):
    project.configure(hr=mapped()).write("m.yml", yarrrml(["e:p", "$(v)", "xsd:decimal"]))
    for rows, expected in [("1,1.234\n", "1.234"), ('1,1.234\n2,"2,5"\n', "1234"), ("1,1.234\n", "1.234")]:
        project.write("data/t.csv", f"id,v\n{rows}")
        project.sync()
        assert project.select("SELECT ?o { e:1 e:p ?o }") == [(expected,)]


def test_each_triple_is_written_once(project):
    project.write("u.csv", "id,v\n1,a\n")
    mapping = yarrrml(["e:p", "$(v)"], ["e:p", "a"], ["a", "e:T"]).replace('"t.csv~csv"', '"t.csv~csv", "u.csv~csv"')
    assert objects(run(project, mapping, [[1, "a"], [1, "a"], [1, "b"]])) == ['"a"', '"b"', "<http://e/T>"]


def test_yarrrml_in_its_long_and_short_forms(project):
    mapping = """
prefixes: {e: "http://e/"}
external: {site: main}
sources: {people: {access: t.csv, referenceFormulation: csv, delimiter: ","}}
mappings:
  person:
    source: people
    subjects: e:$(id)
    graph: e:$(_site)
    predicateobjects:
      - [[e:a, e:b], [[$(full (name\\)), EN~lang], 007]]
      - {predicates: e:knows, inversepredicates: e:known, objects: {value: e:$(id)0, type: iri}}
      - p: e:card
        o: {mapping: card}
  card:
    sources: [[t.csv~csv]]
    po: [{p: e:n, o: {value: $(id), datatype: xsd:integer}}]
"""
    outcome = run(project, mapping, [[1, "x"]], header=["id", "full (name)"])
    expected = """e:main { e:1 e:a "x"@en, "007" ; e:b "x"@en, "007" ; e:knows e:10 ; e:card _:c . e:10 e:known e:1 }
        _:c e:n 1 ."""
    quads = ox.parse(f"@prefix e: <http://e/> . {expected}", ox.RdfFormat.TRIG)
    assert canonical(outcome.out) == canonical(ox.serialize(quads, format=ox.RdfFormat.N_QUADS))


def test_the_two_mappings_of_the_manual_agree(university):
    page, exports = (ROOT / "docs/mappings.md").read_text(), university.folder / "exports"
    blocks = re.search(r"```yaml\n(prefixes.*?)```\s*```turtle\n(.*?)```", page, re.DOTALL).groups()
    short, long = (
        stook("map", university.write(name, text), "--from", exports)
        for name, text in zip(["a.yml", "a.ttl"], blocks, strict=True)
    )
    assert sorted(short.lines) == sorted(long.lines)
    assert len(short.lines) == 6 + 7 * 2


def test_both_rml_vocabularies_agree(project):
    modern = RML
    for old in ("www.w3.org/ns/r2rml#", "semweb.mmlab.be/ns/rml#", "semweb.mmlab.be/ns/ql#"):
        modern = modern.replace(old, "w3id.org/rml/")
    modern = modern.replace('"t.csv"', '[ rml:root rml:MappingDirectory ; rml:path "t.csv" ]')
    for mapping in (RML, modern):
        assert run(project, mapping, [[1, "x"]], name="m.ttl").lines == ['<http://e/1> <http://e/p> "x" .']


@pytest.mark.parametrize(
    ("name", "mapping", "cause"),
    [
        ("m.ttl", RML.replace("ql:CSV", "ql:CSS3"), "CSS3 is not supported"),
        (
            "m.ttl",
            RML.replace("rml:reference ", "rml:refrence "),
            "<#M>: 'refrence' is not supported here. Did you mean 'reference'?",
        ),
        ("m.ttl", RML.replace("{id}", "{id"), "stray '{'"),
        ("m.ttl", RML[:-4], "line 5: This is not valid Turtle"),
        ("m.ttl", RML.replace("{id}", "$(id)"), "write a column as {name}"),
        ("m.ttl", RML.replace('"v"', '"v" ; rr:datatype "xsd:date"'), "without quotes"),
        ("m.yml", yarrrml(["e:p", "$(v)", "xsd:Date"]), "Did you mean 'date'?"),
        ("m.ttl", "", "no triples map"),
        ("m.yml", yarrrml(["x:p", "$(v)"]), "line 12: The prefix 'x' is not declared"),
        ("m.yml", yarrrml({"p": "e:p", "o": {"function": "e:f"}}), "The function <http://e/f> is not supported"),
        ("m.yml", yarrrml({"p": "e:p", "o": "$(v)", "targets": "t"}), "'targets' is not supported here"),
        ("m.yml", yarrrml({"p": "e:p", "o": {"mapping": "n"}}), "There is no mapping 'n'"),
        ("m.yml", yarrrml(["e:p", "$(v)", "e n~lang"]), "not a language tag"),
        ("m.yml", yarrrml(["e:p q", "$(v)"]), "cannot give a valid IRI"),
        ("m.yml", "mappings: {m: {sources: t.csv~csv, s: }}", "'s' has no value"),
        ("m.yml", "mappings: [", "not valid YAML"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_is_not_understood_is_an_error_that_names_it(project, name, mapping, cause):
    assert cause in run(project, mapping, [], name=name, code=2).err
    project.configure(hr=mapped(".", name))
    assert cause in project("check", code=2).err
    assert cause in project("sync", code=1).err


def test_rows_that_are_left_out_or_filled_in_are_counted(project):
    project.write("in/t.csv", "Staff of 2020\nid,v,w\n1,a,b\n2,b\n")
    outcome = stook("map", project.write("m.yml", yarrrml(["e:p", "$(v)"])), "--from", project.folder / "in")
    assert len(outcome.lines) == 2
    assert outcome.err.splitlines() == [
        "note: t.csv: 1 row above the header on line 2 left out.",
        "note: t.csv: 1 row with fewer cells than the header (line 4).",
    ]


def test_map_leaves_its_output_alone_when_an_input_fails(project):
    output = project.write("out.nq", "earlier")
    assert "no column 'w'" in run(project, yarrrml(["e:p", "$(w)"]), [[1, 2]], "-o", output, code=1).err
    assert output.read_text() == "earlier"


def test_inputs_are_found_compressed_and_in_another_letter_case(project):
    project.write("sub/T.CSV.gz", gzip.compress(b"id,v\n1,x\n"))
    mapping = project.write("m.yml", yarrrml(["e:p", "$(v)"], source="./sub/t.csv"))
    assert len(stook("map", mapping).lines) == project.configure(hr=mapped(".")).sync()["added"] == 1


def test_a_table_of_many_columns(project):
    header = [f"c{i}" for i in range(600)]
    mapping = yarrrml(*([f"e:{name}", f"$({name})"] for name in header), subject="e:$(c0)")
    assert len(run(project, mapping, [header], header=header).lines) == 600


def test_the_benchmarks_mapping_gives_what_its_rows_say(project, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from campus import Campus

    Campus(300).write(project.folder)
    mapping = project.write("m.ttl", (ROOT / "benchmarks/campus.rml.ttl").read_bytes())
    quads = list(ox.parse(stook("map", mapping).out, ox.RdfFormat.N_QUADS))
    with (project.folder / "people.csv").open(newline="") as file:
        people = list(csv.DictReader(file))
    notes = {
        (quad.subject.value[-9:], quad.object.value) for quad in quads if quad.predicate.value.endswith("overview")
    }
    assert notes == {(row["id"], row["note"]) for row in people if row["note"]}
    assert len(quads) == 3 * 2 + 300 * 10 + len(notes) + sum(bool(row["email"]) for row in people)


def test_non_ascii_is_percent_encoded_on_request(project):
    outcome = run(project, yarrrml(["e:p", "e:é/$(v)~iri"]), [[1, "é 王"]], "--encode-non-ascii")
    assert objects(outcome) == ["<http://e/é/%C3%A9%20%E7%8E%8B>"]


def test_a_table_without_a_header_is_described_in_the_mapping_or_the_settings(project):
    project.write("t.csv", "1\tx\n2\ty\n")
    own = yarrrml(["e:p", "$(v)"], source={"access": "t.csv", "header": False, "columns": ["id", "v"]})
    for mapping, flags in [
        (own, []),
        (yarrrml(["e:p", "$(2)"], subject="e:$(1)"), ["--no-header"]),
        (yarrrml(["e:p", "$(v)"]), ["--columns", "id,v"]),
    ]:
        assert objects(stook("map", project.write("m.yml", mapping), *flags)) == ['"x"', '"y"']
    assert project.configure(hr=mapped("t.csv", options={"header": False, "columns": ["id", "v"]})).change()[1] == 2
    project.write("t.csv", "0\tw\n1\tx\n2\ty\n")
    assert project.change() == ("changed", 1, 0)


def test_a_mapping_in_several_files(project):
    project.write("t.csv", "id,v\n1,x\n")
    project.write("a.ttl", RML)
    project.write("a.yml", "{prefixes: {e: 'http://e/'}, sources: {t: t.csv~csv}}")
    project.write("b.yml", "mappings: {m: {source: t, s: e:$(id), po: [[e:q, $(v)]]}}")
    assert project.configure(hr=mapped(".", ["a.ttl", "a.yml", "b.yml"])).change() == ("changed", 2, 0)
    project.edit("b.yml", "e:q", "x:q")
    assert "b.yml, line 1: The prefix 'x'" in project("check", code=2).err


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_an_archive_gives_its_members_unless_it_is_cut_off(project, form):
    project.write("in/t.csv", "id,v\n1,x\n")
    archive = Path(shutil.make_archive(project.folder / "t", form, project.folder / "in"))
    mapping = project.write("m.yml", yarrrml(["e:p", "$(v)"], source=archive.name))
    assert objects(stook("map", mapping)) == ['"x"']
    assert project.configure(hr=mapped(archive.name)).change() == ("changed", 1, 0)
    archive.write_bytes(archive.read_bytes().rstrip(b"\0")[:-20] if form != "tar" else archive.read_bytes()[:1536])
    assert "cut off" in (told := stook("map", mapping, code=1).err) or "cannot be opened" in told
    assert project.change(code=1) == ("failed", 0, 0)


def test_an_unsafe_iri_never_reaches_a_store(project):
    mapping = RML.replace('rml:reference "v"', 'rr:template "http://e/{v}" ; rr:termType rr:UnsafeIRI')
    outcome = run(project, mapping, [[1, "a b"], [2, "a/b"], [3, "a>"]], name="m.ttl", code=1)
    assert objects(outcome) == ["<http://e/a b>", "<http://e/a/b>"]
    assert "1 row with a space in the UnsafeIRI" in outcome.err
    assert project.configure(hr=mapped("t.csv", "m.ttl")).sync(code=1)["errors"] == 2


def test_the_real_journals_file_maps_whole(project, real_data):
    content = (real_data / "harvest/csv/journals-dirty.tsv").read_bytes()
    project.write("t.csv", content)
    mapping = yarrrml(["e:name", "$(name)"], ["e:issn", "$(issn)"], ["e:eissn", "$(eissn)"], subject=None)
    quads = ox.parse(stook("map", project.write("m.yml", mapping)).out, ox.RdfFormat.N_QUADS)
    _, *rows = csv.reader(io.StringIO(content.decode(), newline=""), delimiter="\t")
    assert len(rows) > 6000
    assert sorted(quad.object.value for quad in quads) == sorted(cell for row in rows for cell in row[1:4] if cell)
