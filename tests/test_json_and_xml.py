import json
import random
import time

import pytest
from lxml import etree

from stook.plugin import xml
from stook_plugins.formats.rml.sources.xml_path import as_spelled
from support import mapped, short, stook, yarrrml

STRICT = """@prefix : <http://w3id.org/rml/> .
[] :logicalSource [ :source [ :path "t.json" ] ; :referenceFormulation :JSONPath ; :iterator "$[*]" ] ;
  :subjectMap [ :template "http://e/{$.id}" ] ;
  :predicateObjectMap [ :predicate <http://e/p> ; :objectMap [ :reference "%s" ] ] .
"""


def run(project, content, iterator, *paths, name="t.json", subject="e:$(id)", code=0):
    project.write(name, content if isinstance(content, str | bytes) else json.dumps(content))
    escaped = (path.replace("(", "\\(").replace(")", "\\)") for path in paths)
    pairs = ([f"e:p{i or ''}", f"$({path})"] for i, path in enumerate(escaped))
    return stook("map", project.write("m.yml", yarrrml(*pairs, subject=subject, source=[name, iterator])), code=code)


def test_records_of_differing_shapes_lose_no_triples(project):
    records = [
        {"id": 1, "a": "x", "b": {"c": 1.5}},
        {"id": "2", "a": ["y", None, "", 7, True], "b": None},
        {"id": 3, "b": {"c": [10**30]}},
        {"id": 4, "a": [], "b": "text"},
        None,
        *[{"id": 5}] * 30_000,
        {"b": {"c": "late"}, "id": 6, "a": False},
    ]
    assert short(run(project, {"data": {"rows": records}}, "$.data.rows[*]", "a", "b.c")) == [
        '1 p "x"',
        '1 p1 "1.5"',
        '2 p "7"',
        '2 p "true"',
        '2 p "y"',
        f'3 p1 "{10**30}"',
        '6 p "false"',
        '6 p1 "late"',
    ]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("full name", ["n"]),
        ("$['a.b']", ["dotted"]),
        ("@type", ["t"]),
        ("_id.$oid", ["o"]),
        ("a/b~", ["slash"]),
        ("tags[0]", ["x"]),
        ("tags[-1]", ["z"]),
        ("$.tags.[*]", ["x", "y", "z"]),
        ("tags[1:]", ["y", "z"]),
        ("_id.*", ["o"]),
        ("$.jobs[*].at[*]", ["1", "2", "3"]),
        ("jobs[*].at", ["1", "2", "3"]),
        ("$.jobs[?(@.kind == 'b')].at[*]", ["3"]),
        ("jobs[?(@.kind == $.best)].kind", ["a"]),
        ("$..kind", ["a", "b"]),
    ],
)
def test_json_paths(project, path, expected):
    record = {"id": 1, "full name": "n", "a.b": "dotted", "@type": "t", "_id": {"$oid": "o"}, "a/b~": "slash"}
    record |= {"tags": ["x", "y", "z"], "jobs": [{"kind": "a", "at": [1, 2]}, {"kind": "b", "at": [3]}], "best": "a"}
    assert short(run(project, [record], "$[*]", path)) == [f'1 p "{each}"' for each in expected]


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("v[*]", "a", "a"),
        ("v[0]", 7, "7"),
        ("v[-1]", "a", "a"),
        ("v[1]", "a", ""),
        ("v[:2]", "a", "a"),
        ("v[*]", {"x": "a", "y": "b"}, "ab"),
        ("v[*].n", {"n": "a"}, "a"),
        ("v[*].n", {"n": "a", "employer": {"n": "b"}}, "a"),
        ("v.*.n", {"n": "a", "employer": {"n": "b"}}, "b"),
        ("v[*].n.first", {"n": {"first": "a"}}, "a"),
        ("v[*].n", {"count": 2, "x": {"n": "a"}, "y": {"n": "b"}}, "ab"),
        ("v[*].n", {"n": {"n": "a"}, "y": {"n": "b"}, "z": None}, "ab"),
        ("v[0].n", {"n": "a"}, "a"),
        ("v[?(@.k == 1)].n", {"k": 1, "n": "a"}, "a"),
        ("v[?(@.k == 1)].n", {"x": {"k": 1, "n": "a"}, "y": {"k": 2, "n": "b"}}, "a"),
        ("v[*].n[*]", [{"n": "a"}, {"n": ["b", "c"]}], "abc"),
        ("v.n", [{"n": "a"}], "a"),
        ("v.n", [{"n": "a"}, {}, {"n": ["b", "c"]}], "abc"),
        ("v.n[*].m", [{"n": {"m": "a"}}, {"n": [{"m": "b"}]}], "ab"),
        ("v[*].n.m", [{"n": [{"m": "a"}]}, {"n": {"m": "b"}}], "ab"),
        ("v.1", ["a", "b"], "b"),
    ],
)
def test_a_lone_item_and_an_array_stand_for_each_other(project, path, value, expected):
    outcome = run(project, [{"id": 1, "v": value}, {"id": 2, "v": None}, {"id": 3, "v": []}], "$[*]", path)
    assert short(outcome) == [f'1 p "{each}"' for each in expected]


def test_a_key_may_have_dots(project):
    records = [{"id": 1, "a.b": "key"}, {"id": 2, "a": {"b": "path"}, "a.b": "key"}]
    assert short(run(project, records, "$[*]", "a.b")) == ['1 p "key"', '2 p "path"']


@pytest.mark.parametrize(
    ("record", "source"),
    [
        ({"id": 1, "v": "a", "boss": {"id": 9, "v": "z"}}, ["t.json~jsonpath", "$[*]"]),
        ({"id": 1, "v": "a", "boss": {"id": 9, "v": "z"}}, ["t.json~jsonpath", "$[?(@.v)]"]),
        ({"x": {"id": 1, "v": "a"}}, ["t.json~jsonl", "$[*].x"]),
        ({"x": {"id": 1, "v": "a"}}, ["t.json~jsonpath", "$.*"]),
    ],
)
def test_json_lines_mean_the_same_when_one_is_left(project, record, source):
    mapping = project.write("m.yml", yarrrml(["e:p", "$(v)"], source=source))
    for count in (2, 1):
        project.write("t.json", f"{json.dumps(record)}\n" * count)
        assert short(stook("map", mapping)) == ['1 p "a"']


def test_the_formulation_jsonl_settles_what_one_line_is(project):
    project.write("t.json", '{"boss": {"id": 9, "v": "z"}}')
    for formulation, expected in {"jsonl": [], "jsonpath": ['9 p "z"']}.items():
        mapping = yarrrml(["e:p", "$(v)"], source=[f"t.json~{formulation}", "$[*]"])
        assert short(stook("map", project.write("m.yml", mapping))) == expected


A, B = {"id": 1, "v": "é"}, {"id": 2, "v": "b"}
LINES = f"{json.dumps(A)}\r\n\n{json.dumps(B)}"


@pytest.mark.parametrize(
    ("content", "iterator", "name"),
    [
        ([A, B], "$", "t.json"),
        ([A, B], "$.[*]", "t.json"),
        ({"x": A, "y": B}, "$.*", "t.json"),
        ({"x": [{"y": [A]}, {"y": [B]}, {}]}, "$.x[*].y[*]", "t.json"),
        ({"x": [{"y": [A, B]}]}, "$.x[*].y", "t.json"),
        ({"x": A, "y": B, "count": 2}, "$[*]", "t.json"),
        ({"x": [{"y": A}, {"y": [B]}, {"y": ""}]}, "$.x[*].y[*]", "t.json"),
        ({"x": [{"y": A}, {"y": [B]}]}, "$.x.y[*]", "t.json"),
        ({"x": [A, B, {"id": 3, "v": "c"}]}, "$.x[?(@.id < 3)]", "t.json"),
        ({"x": {"r": A, "y": [{"r": B}]}}, "$..r", "t.json"),
        (LINES, "$", "t.jsonl"),
        (LINES, "$[*]", "t.ndjson"),
        (LINES, "$[?@.v]", "t.json"),
        (f"[{json.dumps(A)}]\n[{json.dumps(B)}]\n", "$[*]", "t.json"),
        *(
            (json.dumps([A, B], ensure_ascii=False).encode(each), "$[*]", "t.json")
            for each in ("utf-8-sig", "utf-16", "cp1252")
        ),
    ],
)
def test_json_as_it_is_saved(project, content, iterator, name):
    assert short(run(project, content, iterator, "v", name=name)) == ['1 p "é"', '2 p "b"']


def test_strict_rml_types_each_value_by_itself(project):
    project.write("t.json", json.dumps([{"id": 1, "v": [1, "1", None, 1.5, False]}, {"id": 2}]))
    outcome = stook("map", project.write("m.ttl", STRICT % "$.v[*]"))
    assert short(outcome) == ['1 p "1"', '1 p "1"^^integer', '1 p "1.5"^^double', '1 p "false"^^boolean']
    assert (
        "Where '$.id' is '1': '$.v' is an object or array"
        in stook("map", project.write("m.ttl", STRICT % "$.v"), code=1).err
    )


def test_an_object_is_no_value(project):
    outcome = run(project, [{"id": 1, "v": {"a": 1}}, {"id": 2, "v": "x"}], "$[*]", "v", code=1)
    assert short(outcome) == ['2 p "x"']
    assert "t.json: Where 'id' is '1': 'v' is an object or array" in outcome.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"x": [\n{"id": 1},\n{"id": 2', "line 3: The JSON ends too soon"),
        ('{"x": [\n{"id": 1},\n{"id": NaN}]}', "line 3: This is not valid JSON"),
        ('{"x": [{"id": 1}]}\n{"x": [{"id" 2}]}\n{}', "line 2: This is not valid JSON"),
        ('{"x": [{"id": 1}]}\n{"x": [{"id": 2', "line 2: The JSON ends too soon"),
        ("", "The file is empty"),
        ('{"error": "Try later"}', "The JSON has no 'x' at its top"),
        ('{"x": ' + "[" * 1_000_000, "nested past the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_broken_json_fails_whole(project, content, cause):
    outcome = run(project, content, "$.x[*]", "id", code=1)
    assert cause in outcome.err
    assert not outcome.out


def test_json_may_be_deep_and_a_record_large(project):
    content = f'[{{"id": 1, "v": "{"x" * 20_000_000}", "deep": {"[" * 500}{"]" * 500}}}, {{"id": 2, "v": "y"}}]'
    assert list(map(len, short(run(project, content, "$[*]", "v")))) == [20_000_006, 7]


@pytest.mark.parametrize(
    ("name", "content", "iterator"),
    [("t.json", [{"id": 1, "email": "x"}], "$[*]"), ("t.xml", "<a><b><id>1</id><email>x</email></b></a>", "/a/b")],
)
def test_a_path_that_finds_nothing_is_noted(project, name, content, iterator):
    told = run(project, content, iterator, "emial", name=name).err
    assert f"note: {name}: no record has a value at 'emial'. Did you mean 'email'?" in told
    project.configure(hr={"from": name, "format": {"use": "rml", "mapping": "m.yml"}})
    assert "Did you mean 'email'?" in project("check").err


DEPARTMENTS = """<?xml version="1.0"?><!DOCTYPE org [<!ENTITY co "&#38;#38; Co">]>
<org name="U"><head>H</head>%s<foot>F</foot></org>"""
DEPARTMENT = """<dept code="d{0}"><staff><p id="{0}a" on="y"><n>A <b>&co;</b></n><m>1</m><m/><m>2</m></p><!-- x -->
<p id="{0}b"><n><![CDATA["\\
]]>&#13;</n></p></staff><title>T{0}</title></dept>"""


@pytest.mark.parametrize("chunk", [7, 1 << 18])
@pytest.mark.parametrize(
    ("iterator", "path", "expected"),
    [
        ("/org/dept/staff/p", "n", ['{0}a p "A & Co"', r'{0}b p "\"\\\n\r"']),
        ("//p", "m", ['{0}a p "1"', '{0}a p "2"']),
        ("org/*/staff/p[@on='y']", "count(m)", ['{0}a p "3"']),
        ("//staff/p[2]", "../../@code", ['{0}b p "d{0}"']),
        ("/org/dept/staff/p[last()]", "../../title", ['{0}b p "T{0}"']),
        ("//dept//p[m]", "ancestor::dept/title", ['{0}a p "T{0}"']),
        ("//p[@on]", "concat(/org/foot, n/b/text())", ['{0}a p "F& Co"']),
        ("//p", "preceding-sibling::p/@id", ['{0}b p "{0}a"']),
    ],
)
def test_xpath_gives_the_same_wherever_the_file_is_cut(project, monkeypatch, chunk, iterator, path, expected):
    monkeypatch.setattr(xml, "_CHUNK", chunk)
    content = DEPARTMENTS % "".join(map(DEPARTMENT.format, range(60)))
    found = short(run(project, content, iterator, path, name="t.xml", subject="e:$(@id)"))
    assert found == sorted(each.format(number) for number in range(60) for each in expected)


SPELLINGS = {
    "default and prefix": ('<r xmlns:a="urn:n" xmlns="urn:n">', '<p id="{0}"><n>{0}</n><a:n>a{0}</a:n></p>'),
    "prefix, then default": ('<r xmlns:a="urn:n">', '<p xmlns="urn:n" id="{0}"><n>{0}</n><a:n>a{0}</a:n></p>'),
    "two prefixes": ('<r xmlns:b="urn:n">', '<p xmlns:a="urn:n" id="{0}" a:k="k"><a:n>{0}</a:n><b:n>b</b:n></p>'),
    "one prefix for two": ('<r xmlns:a="urn:n">', '<a:n>x</a:n><p xmlns:a="urn:o" id="{0}"><a:n>{0}</a:n></p>'),
    "none": ("<!--top--><r>", '<p id="{0}"><!--c{0}--><n>a<!--z-->b</n><?do {0}?></p><!--between-->'),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("iterator", "paths"),
    [
        ("/r/g/p", ["n", "a:n", "b:n", "@a:k", "name(*[1])", "../@k", "n/text()"]),
        ("//p", ["a:n", "comment()", "processing-instruction('do')"]),
        ("/r/g/p", ["../t", "../t[2]", "concat(../t, '-', parent::g/t[last()])", "../a:n", "..//n"]),
        ("//p", ["ancestor::g/t", "ancestor::g/t[1]", "../../t", "/r/g/t[1]", "count(//t)", "/comment()", "n/../../t"]),
    ],
)
def test_streaming_gives_what_xpath_gives_on_the_whole_tree(project, monkeypatch, spelling, iterator, paths):
    monkeypatch.setattr(xml, "_CHUNK", 61)
    start, record = SPELLINGS[spelling]
    group = '<g k="{0}"><t>T{0}</t>{1}<g><t>inner</t>{2}</g><t>U{0}</t></g>'
    groups = (group.format(i, record.format(f"{i}a") + record.format(f"{i}b"), record.format(i)) for i in range(50))
    content = f"{start}{''.join(groups)}</r>"
    expected = set()
    for each in etree.fromstring(content).xpath(as_spelled(iterator, {})):
        for i, path in enumerate(as_spelled(path, {}) for path in paths):
            found = each.xpath(path)
            parts = [f"({path})[{n + 1}]" for n in range(len(found))] if isinstance(found, list) else [path]
            texts = filter(None, (each.xpath(f"string({part})") for part in parts))
            expected |= {f'{each.get("id")} p{i or ""} "{text}"' for text in texts}
    assert short(run(project, content, iterator, *paths, name="t.xml", subject="e:$(@id)")) == sorted(expected) != []


@pytest.mark.parametrize(
    ("iterator", "expected"),
    [("a", "12"), ("./a", "12"), ("r/a", "12"), ("a/a", "3"), ("a[2]|b", "24"), (".//a", "123"), ("r/b", "5")],
)
def test_a_relative_iterator_may_start_at_the_root_element(project, iterator, expected):
    content = '<r><a id="1"/><a id="2"><a id="3"/></a><b id="4"/><r><b id="5"/></r></r>'
    content = content.replace('<b id="4"/>', "") if iterator == "r/b" else content
    outcome = run(project, content, iterator, "@id", name="t.xml", subject="e:$(@id)")
    assert short(outcome) == [f'{each} p "{each}"' for each in expected]


def test_position_counts_the_records_of_the_whole_file(project, monkeypatch):
    monkeypatch.setattr(xml, "_CHUNK", 61)
    content = f"<r>{''.join(f'<p><id>{i}</id></p>' for i in range(1, 501))}</r>"
    outcome = run(project, content, "/r/p", "concat(position(), '/', last(), '/', id[1])", name="t.xml")
    assert short(outcome) == sorted(f'{i} p "{i}/500/{i}"' for i in range(1, 501))


@pytest.mark.parametrize("path", ["../name", "string(../name)", "ancestor::d/name", "/r/d/name"])
def test_a_value_that_many_siblings_share_is_found_once(project, path):
    content = f"<r><d><name>D</name>{''.join(f'<p><id>{i}</id></p>' for i in range(100_000))}</d></r>"
    started = time.process_time()
    assert run(project, content, "/r/d/p", path, name="t.xml").out.count('"D"') == 100_000
    assert time.process_time() - started < 20  # minutes, if each record searches


def test_names_match_as_the_file_spells_them(project):
    content = """<feed xmlns="urn:a" xmlns:dc="urn:dc"><entry id="1" dc:by="z"><title xml:lang="en">T</title>
        <meta xmlns="urn:b"><dc:creator>C</dc:creator></meta></entry></feed>"""
    paths = "title[@xml:lang = 'en']", "meta/dc:creator", "@dc:by"
    outcome = run(project, content.encode("utf-16"), "/feed/entry", *paths, name="t.xml", subject="e:$(@id)")
    assert short(outcome) == ['1 p "T"', '1 p1 "C"', '1 p2 "z"']
    assert as_spelled("div div * and x:or", {"x": "urn:x"}) == "*[name() = 'div'] div * and x:or"


@pytest.mark.parametrize(
    ("content", "path", "code", "cause"),
    [
        ("<a>\n<b id='1'/>\n<b", "@id", 1, "t.xml, line 3: The XML is malformed or cut off"),
        ("<html><b id='1'/></html>", "@id", 1, "root is <html>"),
        ("<a>" * 300, "@id", 1, "past the limit of 256 levels"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "m.yml">]><a><b id="1">&x;</b></a>', ".", 1, "malformed"),
        ("<a/>", "document('m.yml')", 2, "the function document is not supported"),
        ("<a/>", "b[", 2, "'b[' is not a path in XPath 1.0"),
    ],
)
def test_xml_that_is_refused(project, content, path, code, cause):
    outcome = run(project, content, "/a/b", path, name="t.xml", subject="e:$(@id)", code=code)
    assert cause in outcome.err
    assert not outcome.out


CHANGING = """
prefixes: {e: "http://e/"}
mappings:
  record:
    sources: [[t.%(kind)s, "%(iterator)s"]]
    s: e:$(id)
    po:
      - [e:v, $(v)]
      - [e:day, $(day), xsd:date]
      - [e:both, $(id) $(v), $(lang)~lang]
      - {p: e:part, o: {function: "grel:string_split(valueParameter = $(v), p_string_sep = ;)"}}
      - {p: e:all, o: {function: "grel:array_join(p_array_a = $(v), p_string_sep = +)"}}
      - {p: e:parsed, o: {function: "idlab-fn:normalizeDate(strDate = $(day), pattern = dd/MM/yyyy)"}}
      - {p: e:none, o: {type: blank}, condition: {function: "idlab-fn:isNull(str = $(v))"}}
      - {p: e:to, o: {mapping: record, condition: {function: equal, parameters: [[str1, $(v)], [str2, $(id)]]}}}
      - p: e:after
        o:
          mapping: other
          condition: {function: grel:string_startsWith, parameters: [[valueParameter, $(v)], [string_sub, $(k), o]]}
  other: {sources: [u.csv~csv], s: e:$(k)}
"""


@pytest.mark.parametrize(("kind", "iterator"), [("json", "$[*]"), ("xml", "/all/r")])
@pytest.mark.parametrize("seed", range(2))
def test_any_sequence_of_files_gives_what_a_fresh_sync_gives(project, tmp_path, kind, iterator, seed):
    dice = random.Random(seed)
    choices = {"id": "abc", "v": ["a", "b", "a;c", ""], "day": ["03/04/2020", "13/04/2020", "x"], "lang": ["en", "e"]}
    project.configure({"store": False}, hr=mapped(guard=False))
    project.write("m.yml", CHANGING % {"kind": kind, "iterator": iterator})
    records = []
    for step in range(9):
        counts = [0, 1, 1, 2] if step > 2 else [0, 1, 1]
        del records[: dice.randrange(3)]
        records += [{key: dice.choices(each, k=dice.choice(counts)) for key, each in choices.items()} for _ in "12"]
        as_json = [{key: each[0] if len(each) == 1 else each for key, each in row.items() if each} for row in records]
        rows = ("".join(f"<{key}>{value}</{key}>" for key in row for value in row[key]) for row in records)
        as_xml = f"<all>{''.join(f'<r>{row}</r>' for row in rows)}</all>"
        if step % 4 != 3:
            project.write(f"data/t.{kind}", json.dumps(as_json) if kind == "json" else as_xml)
        project.write("data/u.csv", "k\n" + "\n".join(dice.choices("abc", k=2)))
        fresh = project.fresh_copy(tmp_path / "fresh")
        ours, theirs = project.sync(code=None), fresh.sync(code=None)
        assert project.export() == fresh.export() != []
        assert sorted(map(str, ours["problems"])) == sorted(map(str, theirs["problems"]))
        assert ours["notes"] == theirs["notes"] or ours["status"] == "unchanged"
