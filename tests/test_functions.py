import hashlib
import json
import re
import time

import pytest

from support import ROOT, call, mapped, short, stook, table, yarrrml

V = "$(v)"
SPLIT = call("grel:string_split", valueParameter=V, p_string_sep=";")
DAY = call("grel:date_toDate", valueParameter=V, p_string_pattern="dd/MM/yyyy")


def run(project, value, *cells, code=0, **more):
    project.write("t.json", json.dumps([{"id": i, "v": cell} for i, cell in enumerate(cells)]))
    mapping = yarrrml({"p": "e:p", "o": value, **more}, source=["t.json", "$[*]"])
    return stook("map", project.write("m.yml", mapping), code=code)


def grel(name, **inputs):
    return call(
        f"grel:{name}",
        **(
            {}
            if any(key.startswith(("p_a", "p_date", "bool", "param_rep_")) for key in inputs)
            else {"valueParameter": V}
        ),
        **inputs,
    )


def idlab(name, **inputs):
    return call(f"idlab-fn:{name}", **inputs)


CASES = [
    (grel("toUpperCase"), "straße é", ["STRASSE É"]),
    (grel("toLowerCase"), "ÉA", ["éa"]),
    (grel("string_toTitlecase"), "éMILE van  BERG", ["Émile Van  Berg"]),
    (grel("string_trim"), "\t a b\n", ["a b"]),
    (grel("string_chomp", p_string_sep="é."), "caféé.", ["café"]),
    (grel("string_length"), "é😀", ["2"]),
    (grel("string_substring", p_int_i_from="1", p_int_i_opt_to="3"), "éabc", ["ab"]),
    (grel("string_substring", param_int_i_from="-2"), "abc", ["bc"]),
    (grel("string_substring", p_int_i_from="0", p_int_i_opt_to="-1"), "abc", ["ab"]),
    (grel("string_substring", p_int_i_from="9"), "abc", []),
    (grel("string_indexOf", string_sub="b"), "ébb", ["1"]),
    (grel("string_lastIndexOf", string_sub="bc"), "bcébcd", ["3"]),
    (grel("string_lastIndexOf", string_sub="x"), "a", ["-1"]),
    (grel("string_contains", string_sub="b"), None, ["false"]),
    (grel("string_startsWith", string_sub="a"), "ab", ["true"]),
    (grel("string_endsWith", string_sub="a"), "ab", ["false"]),
    (grel("string_replace", p_string_find=".", p_string_replace=""), "a.b.", ["ab"]),
    (grel("string_replace", param_find=r"/(\w+), (\w+)/", param_replace="$2 $1"), "Lee, Bo", ["Bo Lee"]),
    (grel("string_replaceChars", p_string_find="ab", p_string_replace="xy"), "abc", ["xyc"]),
    (grel("string_match", p_string_regex=r"/(\d+)-(?:x)(\d+)/"), "1-x2", ["1", "2"]),
    (grel("string_match", p_string_regex=r"/(\d)/"), "12", []),
    (SPLIT, "a;;b;a", ["a", "b"]),
    (SPLIT, ["a;b", "c"], ["a", "b", "c"]),
    (grel("string_split", p_string_sep="|"), "ab|c", ["ab", "c"]),
    (grel("string_split", p_string_sep=r"\s*\|\s*"), "ab | c", ["ab", "c"]),
    (call("grel:toUpperCase", valueParameter=SPLIT), "a;b", ["A", "B"]),
    (grel("escape", modeParameter="html"), "<a&'>", ["&lt;a&amp;'&gt;"]),
    (grel("escape", modeParameter="url"), "é (a)/", ["%C3%A9%20(a)%2F"]),
    (grel("string_md5"), "é", [hashlib.md5("é".encode()).hexdigest()]),
    (grel("string_sha1"), "é", [hashlib.sha1("é".encode()).hexdigest()]),
    (grel("string_toNumber"), " 1.5 ", ["1.5"]),
    (grel("array_join", p_array_a=("x", V), p_string_sep="-"), ["a", None, "b"], ["x-a-b"]),
    (grel("array_join", p_array_a=("x", V)), None, []),
    (grel("array_get", p_array_a=SPLIT, param_int_i_from="1"), "a;b;c", ["b"]),
    (grel("array_get", p_array_a=SPLIT, param_int_i_from="-1"), "a;b;c", ["c"]),
    (grel("array_slice", p_array_a=SPLIT, param_int_i_from="1"), "a;b;c", ["b", "c"]),
    (grel("array_length", p_array_a=grel("array_uniques", p_array_a=SPLIT)), "a;b;a", ["2"]),
    (
        grel("array_join", p_array_a=grel("array_reverse", p_array_a=grel("array_sort", p_array_a=SPLIT))),
        "b;a;c",
        ["cba"],
    ),
    (grel("boolean_and", param_rep_b=("true", V)), "false", ["false"]),
    (grel("boolean_or", param_rep_b=("true", V)), None, ["true"]),
    (grel("boolean_xor", param_rep_b=("true", V)), "true", ["false"]),
    (grel("boolean_not", bool_b=V), "TRUE", ["false"]),
    (grel("controls_if", bool_b=idlab("isNull", str=V), any_true="none", any_false=SPLIT), None, ["none"]),
    (grel("controls_if", bool_b=idlab("isNull", str=V), any_true="none", any_false=SPLIT), "a;b", ["a", "b"]),
    (grel("other_coalesce", p_any_rep_e=(DAY, V)), "soon", ["soon"]),
    (DAY, "03/04/2020", ["2020-04-03T00:00:00"]),
    (grel("date_toDate", p_string_pattern="yyyy-MM-dd'T'HH:mmXXX"), "2020-01-01T00:30+01:00", ["2019-12-31T23:30:00Z"]),
    (call("grel:string_toString", valueParameter=DAY, p_string_pattern="d MMM yyyy"), "03/04/2020", ["3 Apr 2020"]),
    (grel("date_datePart", p_date_d=V, p_string_unit="years"), "2020-12-31T23:00:00-05:00", ["2020"]),
    (grel("date_inc", p_date_d=V, p_dec_n="1", p_string_unit="month"), "2020-01-31", ["2020-02-29T00:00:00"]),
    (grel("date_diff", p_datetime_d=V, p_datetime_d2="2020-01-01", p_string_timeunit="days"), "2020-03-01", ["60"]),
    (idlab("equal", valueParameter=V, valueParameter2=""), None, ["true"]),
    (idlab("notEqual", valueParameter=V, valueParameter2="a"), None, ["true"]),
    (idlab("decide", str=V, expectedStr="a", result="yes"), "a", ["yes"]),
    (idlab("trueCondition", strBoolean=V, str="yes"), "no", []),
    (idlab("inRange", p_test=V, p_from="2", p_to="10"), 9, ["true"]),
    (idlab("stringContainsOtherString", str=V, otherStr="1", delimiter=","), "12,21", ["false"]),
    (idlab("listContainsElement", list=V, str="b"), ["a", "b"], ["true"]),
    (idlab("concat", str=V, otherStr="x", delimiter=" "), ["a", "b"], ["a x", "b x"]),
    (idlab("slugify", str=V), " Études & Łukasz! ", ["etudes-lukasz"]),
    (idlab("toUpperCaseURL", str=V), "a.org", ["HTTP://A.ORG"]),
    (idlab("normalizeDate", strDate=V, pattern="MMMM d, yyyy"), "March 4, 2020", ["2020-03-04"]),
    (idlab("normalizeDateTime", strDate=V, pattern="M/d/yy h:mm a"), "3/4/20 1:02 PM", ["2020-03-04T13:02:00"]),
    ({"function": 'grel:toUpperCase(valueParameter = grel:string_trim(valueParameter = " a,$(v) "))'}, "b", ["A,B"]),
    *(
        (grel("string_split", p_string_sep=mark), f"New York{mark}Rome", ["New York", "Rome"])
        for mark in (" * ", " + ", "++", "-+-", "[SEP]", "<*>", "\\", ".", "//", ", ")
    ),
    *(
        (grel("string_split", p_string_sep=pattern), "a;  b;c", ["a", "b", "c"])
        for pattern in ("; *", " *[;,] *", "[; ]+", "/(;| )+/")
    ),
    (grel("string_replace", p_string_find="/people/", p_string_replace="/p/"), "x/people/peoples", ["x/p/peoples"]),
    (grel("string_replace", p_string_find="/ /", p_string_replace="-"), "a b", ["a-b"]),
    (grel("string_match", p_string_regex="/ab/"), "ab", ["ab"]),
    *(
        (grel("string_toString", p_string_pattern=pattern), f"2020-03-04T10:00:00{zone}", [expected])
        for pattern, zone, expected in [
            ("yyyy-MM-dd HH:mmXXX", "+02:00", "2020-03-04 10:00+02:00"),
            ("HH:mm Z 'X'", "-03:30", "10:00 -0330 X"),
            ("HH:mmX", "+0200", "10:00+02"),
            ("HH:mmXXX", "+02", "10:00+02:00"),
            ("HH:mmXXX", "Z", "10:00Z"),
            ("HH:mm'Z'", "+02:00", "08:00Z"),
            ("HH:mm", "+02:00", "10:00"),
        ]
    ),
    (
        grel("date_inc", p_date_d=V, p_dec_n="1", p_string_unit="h"),
        "2020-01-31 10:00+02",
        ["2020-01-31T11:00:00+02:00"],
    ),
    (idlab("slugify", str=V), "Андрей Émile 2", ["андрей-emile-2"]),
    (idlab("slugify", str=V), "किताब、がく", ["किताब-がく"]),
    (
        grel("date_diff", p_date_d=V, p_datetime_d2="2020-01-01T10:00:00Z", p_string_unit="minutes"),
        "2020-01-01T10:00:00-00:30",
        ["30"],
    ),
    (idlab("slugify", str=V), "Ærø", ["aero"]),
    (grel("array_join", p_array_a=grel("array_uniques", p_array_a=SPLIT)), "c;a;c;b;a", ["cab"]),
    (grel("array_join", p_array_a=grel("array_uniques", p_array_a=SPLIT)), None, []),
    (call("grel:string_substring", valueParameter="abc", p_int_i_from=V), " 1.0", ["bc"]),
    (grel("controls_if", bool_b="'it' == '$(v)'", any_true="y", any_false="n"), "it", ["y"]),
    (grel("controls_if", bool_b="'it' == '$(v)'", any_true="y", any_false="n"), "it's", ["n"]),
    (grel("controls_if", bool_b='"$(id)-$(v)" != "0-a"', any_true="y", any_false="n"), "a", ["n"]),
    ({**DAY, "datatype": "xsd:date"}, "03/04/2020", ['2020-04-03"^^date']),
]


@pytest.mark.parametrize(("value", "cell", "expected"), CASES, ids=[case[0]["function"][:30] for case in CASES])
def test_a_function_gives_the_same_whatever_the_other_records_hold(project, value, cell, expected):
    for others in ([], [["01/01/2020", "02/01/2020"], None]):
        lines = short(run(project, value, cell, *others, code=None if others else 0))
        assert [line[5:].removesuffix('"') for line in lines if line.startswith("0 ")] == expected


def test_the_manual_lists_every_function():
    from stook_plugins.functions import grel, idlab

    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/functions.md").read_text()))
    for library in (grel.Grel, idlab.Idlab, idlab.Morph):
        assert {name for name, each in vars(library).items() if callable(each)} <= listed


def test_a_value_that_a_function_cannot_read_is_reported_with_its_line(project):
    project.write("t.csv", table("id,v", [[1, "03/04/2020"], [2, "3/4/20"], [3, ""], [4, "n/a"]]))
    wanted = idlab("notEqual", valueParameter=V, valueParameter2="n/a")
    outcome = stook("map", project.write("m.yml", yarrrml({"p": "e:p", "o": DAY, "condition": wanted})), code=1)
    assert short(outcome) == ['1 p "2020-04-03T00:00:00"']
    assert re.findall("error: .*", outcome.err) == [
        "error: t.csv, line 3: The function date_toDate cannot read '3/4/20', so there is no triple. "
        "Correct the value or the mapping."
    ]


IF = grel("controls_if", bool_b=V, any_true="true", any_false="false")


@pytest.mark.parametrize(
    "value",
    [
        IF,
        grel("boolean_and", param_rep_b=("true", V)),
        grel("boolean_or", param_rep_b=("false", V)),
        grel("boolean_not", bool_b=grel("boolean_not", bool_b=V)),
        grel("controls_if", bool_b=grel("boolean_xor", param_rep_b=("0", V)), any_true="true", any_false="false"),
        [{"value": "true", "condition": IF}, {"value": "false", "condition": grel("boolean_not", bool_b=V)}],
    ],
)
@pytest.mark.parametrize("more", [[], [["no", "n"]]])
def test_truth_is_read_one_way_and_what_is_unreadable_is_an_error(project, value, more):
    outcome = run(project, value, "tRue", "yes", 1, "No", "0", None, "maybe", *more, code=1)
    expected = [f'{i} p "{str(i < 3).lower()}"' for i in range(6)]
    assert [line for line in short(outcome) if line[0] != "7"] == expected
    assert "Where 'id' is '6': 'maybe' is not true or false, so there is no triple." in outcome.err


def test_an_unreadable_condition_without_an_alternative_is_an_error(project):
    outcome = run(project, idlab("trueCondition", strBoolean="$(v) > 3", str="x"), 4, code=1)
    assert "'4 > 3' is not true or false" in outcome.err


@pytest.mark.parametrize("inputs", [{"p_int_i_from": V}, {"p_int_i_from": "2", "p_int_i_opt_to": V}])
def test_an_unreadable_integer_is_an_error(project, inputs):
    value = call("grel:string_substring", valueParameter="abcdef", **inputs)
    outcome = run(project, value, "x", 1.5, 10**12, 3, code=1)
    assert short(outcome) == ['3 p "c"' if len(inputs) == 2 else '3 p "def"']
    assert outcome.err.count("is not a whole number") == 3


def test_uniques_of_a_long_list(project):
    started = time.process_time()
    value = grel("array_length", p_array_a=grel("array_uniques", p_array_a=V))
    assert short(run(project, value, [f"v{i % 60_000}" for i in range(100_000)])) == ['0 p "60000"']
    assert time.process_time() - started < 20  # minutes, if each value is searched for


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (grel("toUppercase"), "Did you mean 'toUpperCase'?"),
        (grel("string_split", sep=";"), "string_split has no parameter 'sep'"),
        (grel("string_split"), "needs the parameter 'p_string_sep'"),
        (grel("string_split", p_string_sep=V), "only with one constant"),
        (grel("date_toDate", p_string_pattern="yyyy-ww"), "has 'ww'"),
        (grel("string_replace", p_string_find="/a(?=b)/", p_string_replace=""), "(?="),
        (grel("string_substring", p_int_i_from="one"), "is given 'one'"),
        (grel("options"), "options> is not supported"),
        (call("grel:date_now"), "date_now> is not supported"),
    ],
)
def test_a_wrong_call_is_found_before_anything_runs(project, value, cause):
    assert cause in run(project, value, code=2).err
    assert cause in project.configure(hr=mapped("absent/"))("check", code=2).err


def test_conditions_on_a_mapping_a_pair_and_an_object(project):
    def unless(column):
        return idlab("notEqual", valueParameter=f"$({column})", valueParameter2="no")

    project.write(
        "t.csv", table("id,a,b,c", [["1 1", "", "", ""], [2, "no", "", ""], [3, "", "no", ""], [4, "", "", "no"]])
    )
    pair = {"p": "e:p", "o": ["x", {"value": "y", "condition": unless("c")}], "condition": unless("b")}
    outcome = stook("map", project.write("m.yml", yarrrml(pair, ["e:q", "z"], condition=unless("a"))))
    assert short(outcome) == ['1%201 p "x"', '1%201 p "y"', '1%201 q "z"', '3 q "z"', '4 p "x"', '4 q "z"']


def test_a_language_or_datatype_from_the_record(project):
    rows = [[1, "a", "pt-BR", ""], [2, "7", "", "integer"], [3, "x", "english", "integer"], [4, "x", "", "string"]]
    project.write("t.csv", table("id,v,lang,type", rows))
    mapping = yarrrml(["e:p", V, "$(lang)~lang"], ["e:q", V, "xsd:$(type)"])
    outcome = stook("map", project.write("m.yml", mapping), code=1)
    assert short(outcome) == ['1 p "a"@pt-br', '1 q "a"', '2 p "7"', '2 q "7"^^integer', '4 p "x"', '4 q "x"']
    assert "line 4: 'english', from 'lang', is not a language tag" in outcome.err
    assert "line 4: 'x', from 'v', is not a valid http://www.w3.org/2001/XMLSchema#integer" in outcome.err


def sides(function, **inputs):
    return {"function": function, "parameters": [[name, *value] for name, value in inputs.items()]}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (sides("equal", str1=["$(v)"], str2=["$(k)"]), ["1a"]),
        (sides("equal", str1=["$(id)$(v)"], str2=["1$(k)"]), ["1a"]),
        (call("equal", str1=grel("toLowerCase"), str2="$(k)"), ["1a", "2b"]),
        (call("equal", str1=V, str2=call("grel:toUpperCase", valueParameter="$(k)")), ["2b"]),
        (
            sides("idlab-fn:stringContainsOtherString", str=[V], otherStr=["$(k)", "o"], delimiter=[";"]),
            ["1a", "3a", "3b"],
        ),
        (sides("grel:string_startsWith", valueParameter=[V], string_sub=["$(k)", "o"]), ["1a", "3b"]),
        ([sides("equal", str1=[V], str2=["$(k)"]), sides("equal", str1=["$(id)"], str2=["2", "s"])], []),
    ],
)
def test_joins_on_computed_values(project, condition, expected):
    project.write("t.csv", table("id,v", [[1, "a"], [2, "B"], [3, "b;a;a"], [4, ""]]))
    project.write("u.csv", "k,name\na,x\nb,y\na,z\n,w\n")
    mapping = json.loads(yarrrml({"p": "e:p", "o": {"mapping": "u", "condition": condition}}))
    mapping["mappings"]["u"] = {"sources": ["u.csv~csv"], "s": "e:$(k)"}
    outcome = stook("map", project.write("m.yml", json.dumps(mapping)))
    assert [line.replace(" p ", "") for line in short(outcome)] == expected


@pytest.mark.parametrize("function", ["boolean_and", "boolean_or"])
def test_an_unreadable_cell_in_the_condition_of_a_join_is_an_error(project, function):
    project.write("t.csv", "id,v\n1,yes\n2,maybe\n")
    condition = grel(function, param_rep_b=(V, sides("equal", str1=["$(id)"], str2=["$(id)"])))
    mapping = yarrrml({"p": "e:p", "o": {"mapping": "m", "condition": condition}})
    outcome = stook("map", project.write("m.yml", mapping), code=1)
    assert "1 p 1" in short(outcome)
    assert "line 3: 'maybe' is not true or false" in outcome.err


FNML = """@prefix : <http://w3id.org/rml/> . @prefix grel: <http://users.ugent.be/~bjdmeest/function/grel.ttl#> .
[] :logicalSource [ :source "t.csv" ] ; :subjectMap [ :template "http://e/{id}" ] ;
  :predicateObjectMap [ :predicate <http://e/p> ; :objectMap [ %s ] ] .
"""
EXECUTION = """:functionExecution [ :function grel:toUpperCase ;
    :input [ :parameter grel:valueParam ; :inputValueMap [ :reference "v" ] ] ] ; %s"""
WITH_SOURCE = """<http://semweb.mmlab.be/ns/fnml#functionValue> [ :logicalSource [ :source "%s" ] ; :predicateObjectMap
    [ :predicate <https://w3id.org/function/ontology#executes> ; :object grel:toUpperCase ] ,
    [ :predicate grel:valueParameter ; :objectMap [ :reference "v" ] ] ]"""


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (WITH_SOURCE % "./t.csv", ""),
        (WITH_SOURCE % "u.csv", "A function's own logicalSource is not supported"),
        (EXECUTION % ":return grel:stringOut", ""),
        (EXECUTION % ":return grel:unknownOut", "toUpperCase has no return 'unknownOut'"),
        (EXECUTION % ":returnMap [ :constant grel:stringOu ]", "Did you mean 'stringOut'?"),
    ],
)
def test_the_source_and_return_of_a_function_are_heeded(project, value, cause):
    project.write("t.csv", "id,v\n1,a\n")
    outcome = stook("map", project.write("m.ttl", FNML % value), code=2 if cause else 0)
    assert cause in outcome.err
    assert short(outcome) == ([] if cause else ['1 p "A"'])


def test_a_random_identifier_stays_with_its_row(project):
    project.write("m.yml", yarrrml(["e:p", V], subject=grel("array_join", p_array_a=("e:", idlab("random")))))
    project.write("data/t.csv", "v\na\na\nb\n")
    assert project.configure(hr=mapped()).change() == ("changed", 3, 0)
    project.write("data/t.csv", "v\nc\nb\na\na\n")
    assert project.change() == ("changed", 1, 0)
