"""Whatever a mapping says, ``stook map`` writes valid N-Quads or says what is wrong in which file."""

import inspect

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzed import DICE, YAML_MARKS, answer, assert_names, examples, saved, spoiled_text, spoiled_tree, words
from stook.project.yaml import Parsed
from stook_plugins.functions import grel, idlab
from support import call, stook, yarrrml

pytestmark = pytest.mark.usefixtures("offline")

FILES = {
    "t.csv": "id,name,n,day,lang\n1,Ann Lee,7,2020-01-31,en\n2,é;b,-1.5,,de\n",
    "t.json": '{"rows": [{"id": 1, "name": "a", "tags": ["x", null], "o": {"n": 1.5}}, {"id": "2"}]}',
    "t.xml": '<r xmlns:n="http://e/"><row id="1"><name>a</name><n:tag>x</n:tag><n:tag>y</n:tag></row></r>',
}
YARRRML = """base: http://e/
prefixes: {e: "http://e/"}
external: {kind: Person}
sources:
  table: {access: t.csv, referenceFormulation: csv, delimiter: ",", encoding: utf-8}
mappings:
  a:
    sources: &read table
    s: e:$(id)
    g: e:g
    po:
      - [a, e:$(_kind)]
      - [e:n, $(n), xsd:decimal]
      - [e:name, $(name), $(lang)~lang]
      - p: e:knows
        i: e:known
        o: {mapping: b, condition: {function: equal, parameters: [[str1, $(id), s], [str2, $(id), o]]}}
      - p: e:loud
        o: {function: "grel:toUpperCase(grel:valueParameter = $(name))", type: literal, language: en}
  b:
    sources: [[t.json~jsonpath, "$.rows[*]"]]
    s: {value: $(id), type: blank}
    po: [[e:tag, "e:$(tags[*])~iri"], [e:n, $(o.n)]]
  c:
    sources: [{access: t.xml, referenceFormulation: xpath, iterator: /r/row}]
    s: e:$(@id)
    po: [[e:name, $(name/text())]]
"""
VOCABULARY = (
    "$(id)", "$(", "$(_kind)", "~iri", "~lang", "~blank", "e:", "xsd:date", "xsd:integer", "a", "b", "iri", "blank",
    "literal", "t.csv", "t.json", "t.xml", "~csv", "~xpath", "~jsonpath", "equal", "datatype", "language", "condition",
    "columns", "header", "sheet", "iterator", "delimiter", "encoding", "mapping", "function", "parameters", "value",
    "false", "utf-16", "hex", "idna", "undefined",
)  # fmt: skip
RML = """@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix rml: <http://w3id.org/rml/> . @prefix e: <http://e/> .
@prefix grel: <http://users.ugent.be/~bjdmeest/function/grel.ttl#> . @prefix csvw: <http://www.w3.org/ns/csvw#> .
e:a rml:logicalSource e:table ; rml:subjectMap e:subject ; rml:predicateObjectMap e:name, e:link, e:loud .
e:table rml:source e:file ; rml:referenceFormulation rml:CSV .
e:file csvw:url "t.csv" ; csvw:dialect e:dialect ; rml:null "NULL" .
e:dialect csvw:delimiter "," ; csvw:encoding "utf-8" .
e:subject rml:template "http://e/{id}" ; rml:class e:Person ; rml:graph e:g .
e:name rml:predicate e:p ; rml:objectMap e:text ; rml:object "7"^^e:type .
e:text rml:reference "name" ; rml:languageMap e:language ; rml:termType rml:Literal .
e:language rml:reference "lang" .
e:link rml:predicateMap e:constant ; rml:objectMap e:join .
e:constant rml:constant e:knows .
e:join rml:parentTriplesMap e:b ; rml:joinCondition e:on .
e:on rml:child "id" ; rml:parent "id" .
e:loud rml:predicate e:p ; rml:objectMap e:called .
e:called rml:functionExecution e:call ; rml:datatype e:type .
e:call rml:function grel:toUpperCase ; rml:input e:input .
e:input rml:parameter grel:valueParameter ; rml:inputValueMap e:language .
e:b rml:logicalSource e:json ; rml:subjectMap e:blank ; rml:baseIRI e: .
e:json rml:source "t.json" ; rml:referenceFormulation rml:JSONPath ; rml:iterator "$.rows[*]" .
e:blank rr:termType rr:BlankNode .
"""
QUERIES = {
    "t.json~jsonpath": (
        "$.rows[*]", "name", "$", "@", ".", "..", "[*]", "[0]", "[-1]", "[1:]", "[::0]", "['o']", "o", "n", "tags", "*",
        "[?", "(", ")", "]", "==", "length(@)", "match(@.name,'(')", "&&", "rows", "[?@.name =~ /a/]",
        "[99999999999999999999]",
    ),
    "t.xml~xpath": (
        "/r/row", "name", "/", "//", "..", ".", "@id", "@*", "n:tag", "x:tag", "text()", "[1]", "[", "]", "|", "*",
        "count(", "concat(", ")", "$v", "f()", "namespace::*", "comment()", "1 div 0", "document('t.xml')",
        "position()",
    ),
}  # fmt: skip
FILTERS = {
    "t.json~jsonpath": "$.rows[?@.name =~ /^(a)+/i && length(@.tags[0:2]) < 1.5 || @.id in [1, '2']]..o[0]",
    "t.xml~xpath": "//row[@id = '1' and not(ancestor::n:x)][position() < 2]/../row | /r/*[starts-with(name, 'a')]",
}
ARGUMENTS = (
    "$(name)", "$(n)", "$(day)", "$(id)", "0", "1", "-1", "1e308", "9" * 20, "a", "(", "(a)|b", "[", "$1", "$9", "\\",
    "/a/", "yyyy-MM-dd", "%Q", "true", "(?<=a)", "a{99999}",
)  # fmt: skip


@pytest.fixture
def mapped(project):
    for name, content in FILES.items():
        project.write(name, content)

    def run(content, name="m.yml"):
        outcome = answer(stook, "map", project.write(name, content))
        assert_names(outcome, name, *FILES, "Files were looked up")
        return outcome.code, len(list(ox.parse(outcome.out, ox.RdfFormat.N_QUADS)))

    return run


def test_the_unspoiled_mappings_work(mapped):
    assert (mapped(YARRRML), mapped(RML, "m.ttl")) == ((0, 15), (0, 10))


@examples(10)
@given(saved(spoiled_text(YARRRML, *VOCABULARY, *YAML_MARKS)))
def test_yarrrml_as_text(mapped, content):
    mapped(content)


@examples(10)
@given(st.data())
def test_yarrrml_as_a_tree(mapped, data):
    mapped(data.draw(spoiled_tree(Parsed(YARRRML.encode(), "").data, *VOCABULARY)))


@examples(4)
@given(saved(spoiled_text(RML)))
def test_rml_as_text(mapped, content):
    mapped(content, "m.ttl")


@st.composite
def rewired_rml(draw):
    """Valid Turtle, with a few statements that have another's term, or one that is of another kind."""
    triples = [list(map(str, quad.triple)) for quad in ox.parse(RML, ox.RdfFormat.TURTLE)]
    subjects, predicates, objects = (sorted(set(terms)) for terms in zip(*triples, strict=True))
    names = ("condition", "parentTermMap", "functionValue", "return", "namespace", "childMap", "root", "language")
    predicates += [f"<http://w3id.org/rml/{name}>" for name in names]
    odd = ["[]", "()", "7", "true", '"a"@en--ltr', "<<( <a:a> <a:b> <a:c> )>>", "<relative>"]
    dice, literal = draw(DICE), str(ox.Literal(draw(words("{id}", "{", "t.xml"))))
    for _ in range(dice.randint(1, 2)):
        triple, place = dice.choice(triples), dice.choice([0, 1, 2, 2, 2])
        if place < 2 and dice.random() < 0.5:
            triples.append(triple := list(triple))
        triple[place] = dice.choice((subjects, predicates, dice.choice([objects, odd, [literal]]))[place])
    return "".join(f"{' '.join(triple)} .\n" for triple in triples)


@examples(8)
@given(rewired_rml())
def test_rml_as_a_graph(mapped, content):
    mapped(content, "m.ttl")


@examples(6)
@given(st.sampled_from(list(QUERIES)), st.data())
def test_iterators_and_references(mapped, source, data):
    iterator, reference, *_ = parts = QUERIES[source]
    more = st.lists(words(*parts), max_size=3).map("".join)
    if data.draw(st.booleans()):
        iterator = data.draw(more.map(iterator.__add__) | spoiled_text(FILTERS[source], *parts))
    else:
        reference = data.draw(more).replace("\\", "\\\\").replace(")", "\\)")
    mapped(yarrrml(["e:p", f"$({reference})"], subject="e:s", source=[source, iterator]))


FUNCTIONS = {
    f"{prefix}:{name}": list(inspect.signature(function).parameters)[1:]
    for prefix, module in (("grel", grel), ("idlab-fn", idlab))
    for _, family in inspect.getmembers(module, lambda each: getattr(each, "namespaces", None))
    for name, function in vars(family).items()
    if inspect.isfunction(function) and name[0] != "_"
}


@examples(6)
@given(DICE, st.lists(words(*ARGUMENTS), min_size=8, max_size=8))
def test_functions(mapped, dice, values):
    def called(depth):
        name = dice.choice(sorted(FUNCTIONS))
        inputs = {each: called(0) if depth and dice.random() < 0.2 else dice.choice(values) for each in FUNCTIONS[name]}
        return call(name, **inputs)

    mapped(yarrrml({"p": "e:p", "o": called(1)}))
