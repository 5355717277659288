"""OBO, OBO Graphs, OWL, SKOS and SSSOM, as quads and as an index."""

import json

import pytest

import stook
from clinic import found, listed, obo, term, with_ontology
from support import canonical

PREFIXES = """@prefix : <http://purl.obolibrary.org/obo/> . @prefix t: <http://purl.obolibrary.org/obo/t#> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> . @prefix v: <http://v/> .
"""


def assert_gives(project, name, content, turtle, **source):
    project.write(name, content), project.write("same.ttl", PREFIXES + turtle)
    sources = {"read": {"from": name, **source}, "same": {"from": "same.ttl"}}
    project.configure({"store": False}, **{key: {**each, "graph": "e:g"} for key, each in sources.items()}).sync()
    assert canonical(project("export", "read").out) == canonical(project("export", "same").out)


def test_obo_has_the_shapes_of_obo_in_owl(project):
    content = r"""format-version: 1.2
idspace: V http://v/
ontology: t
! a comment

[Term]
id: T:1 ! one
name: 5'-cap {source="x"} ! its name
def: "A \"cap\",\nor lid." [isbn 0080923437]
synonym: "lid" EXACT layperson [a:b "c"]
synonym: "hat" []
exact_synonym: "top" []
xref: http\://v/x "a page"
is_a: V:2 {is_inferred="true"} ! two
relationship: part_of T:3
intersection_of: V:2
intersection_of: near T:3
property_value: V:size "3" xsd:integer
is_obsolete: false
created_by: me
property_value: V:note "" xsd:string

[Unknown]
id: T:9

[Typedef]
id: part_of
xref: BFO:0000050
is_transitive: true
"""
    turtle = r""":t.owl a owl:Ontology; oio:hasOBOFormatVersion "1.2"; oio:idspace "V http://v/"; oio:ontology "t" .
    :T_1 a owl:Class; oio:id "T:1"; rdfs:label "5'-cap"; :IAO_0000115 "A \"cap\",\nor lid."; v:size 3; v:note "";
        oio:hasExactSynonym "lid", "top"; oio:hasRelatedSynonym "hat"; oio:hasDbXref "http://v/x"; oio:created_by "me";
        rdfs:subClassOf v:2, [a owl:Restriction; owl:onProperty :BFO_0000050; owl:someValuesFrom :T_3];
        owl:equivalentClass [a owl:Class;
            owl:intersectionOf (v:2 [a owl:Restriction; owl:onProperty t:near; owl:someValuesFrom :T_3])] .
    :BFO_0000050 a owl:ObjectProperty, owl:TransitiveProperty; oio:id "part_of"; oio:hasDbXref "BFO:0000050" ."""
    assert_gives(project, "t.obo", content, turtle)


def test_obographs_has_them_too(project):
    meta = {"synonyms": [{"pred": "hasBroadSynonym", "val": "lid"}], "deprecated": True, "xrefs": [{"val": "X:1"}]}
    edges = [{"sub": "T:1", "pred": "is_a", "obj": "T:2"}, {"sub": "T:1", "pred": "BFO:0000050", "obj": "http://v/3"}]
    content = {"graphs": [{"nodes": [{"id": "T:1", "lbl": "cap", "meta": meta, "new": 1}], "edges": edges}]}
    turtle = """:T_1 a owl:Class; rdfs:label "cap"; oio:hasBroadSynonym "lid"; owl:deprecated true; oio:hasDbXref "X:1";
        rdfs:subClassOf :T_2, [a owl:Restriction; owl:onProperty :BFO_0000050; owl:someValuesFrom v:3] ."""
    assert_gives(project, "t.json", json.dumps(content), turtle, format="obographs")


def test_sssom_gives_a_triple_and_its_reason(project):
    content = (
        "# title: not: valid: YAML\r\n# curie_map:\t\t\r\n#   V: http://v/\t\t\r\n"
        "subject_id\tpredicate_id\tobject_id\tconfidence\tcomment\r\n"
        "V:2\tskos:exactMatch\tsssom:NoTermFound\t\t\r\nV:1\tskos:exactMatch\tT:1\t0.5"
    )
    turtle = """v:1 skos:exactMatch :T_1 . [a owl:Axiom; owl:annotatedSource v:1; owl:annotatedProperty skos:exactMatch;
        owl:annotatedTarget :T_1;
        <https://w3id.org/sssom/confidence> "0.5"^^<http://www.w3.org/2001/XMLSchema#double>] ."""
    assert_gives(project, "m.sssom.tsv", content, turtle)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_obo_as_windows_saves_it(project, encoding):
    with_ontology(project, obo(term("T:1", "café spot")).replace("\n", "\r\n").encode(encoding)).sync()
    assert found(project, "Cafe spots") == ["T:1"]


@pytest.mark.parametrize(
    ("name", "content", "line", "words"),
    [
        ("t.obo", "<html>Sign in</html>", 1, "This is not OBO"),
        ("t.obo", "", 1, "This is not OBO"),
        ("t.obo", obo(term("T:1", "cap", "synonym: lid EXACT")), 7, "synonym's text in quotes"),
        ("t.obo", obo(term("T:1", "cap", "and so on")), 7, "Write 'tag: value'"),
        ("t.obo", obo("[Term]\nname: cap\n"), 4, "no valid id"),
        ("t.obo", obo(term("T:1", "cap", "[", "name: lid")), 7, "Write a header such as [Term]"),
        ("t.owl", "# a\nPrefix(:=<http://v/>)\nOntology(\n<http://v/> \n)", None, "is OWL functional syntax"),
        ("t.owl", "Prefix: : <http://v/>\nOntology: <http://v/>", None, "is OWL Manchester syntax"),
        ("t.owl", '<?xml version="1.0"?>\n<Ontology ontologyIRI="http://v/"/>', None, "is OWL/XML"),
        ("t.obo", "[1, 2]", 1, "This is not OBO"),
        ("t.json", '{"graphs": [{"nodes": [', None, "not valid OBO Graphs"),
        ("t.json", '{"graphs": [{"nodes": 3}]}', None, "not valid OBO Graphs"),
        ("t.json", '{"graphs": [{"nodes": [{"lbl": "cap"}]}]}', None, "node cap gave no triple"),
        ("t.sssom.tsv", "#a: b\nsubject_id\tobject_id\nA:1\tB:1\n", 2, "predicate_id"),
        ("t.sssom.tsv", "#a: b\nsubject_id\tpredicate_id\tobject_id\nA:1\texact\tB:1\n", 3, "is no mapping"),
        ("t.sssom.tsv", "subject_id\tpredicate_id\tobject_id\tconfidence\rA:1\tA:p\tB:1\thigh\r", 2, "from 0 to 1"),
        ("t.sssom.tsv", "#curie_map:\n#  - A\nsubject_id\n", 1, "curie_map is not valid"),
    ],
)
def test_bad_input_is_placed(project, name, content, line, words):
    with_ontology(project, content, name).sync(code=1)
    [error] = project.errors()
    assert (error["file"], error["line"]) == (name, line)
    assert words in error["message"]


def test_skos_with_languages_and_curies(project):
    content = """v:1 a skos:Concept; skos:prefLabel "Sterne"@de, "stars"@en-GB; skos:narrower v:2 .
    v:2 a skos:Concept; xl:prefLabel [xl:literalForm "red giant"]; skos:altLabel "Roter Riese"@de .
    v:3 skos:prefLabel "Zwerg"@de; skos:broader v:1 .
    <http://e/4> a skos:Concept; skos:prefLabel "nova" . <urn:x:5> a skos:Concept; skos:prefLabel "pulsar" .
    v:all a skos:ConceptScheme; skos:prefLabel "sky" ."""
    text = "Sterne, a star, red giants, Roter Riese, Zwerg, nova, pulsar, sky"
    with_ontology(project, PREFIXES + content, "t.ttl").sync()
    assert found(project, text) == ["T:1", "T:2", "T:3", "e:4", "urn:x:5"]
    assert listed(project, "concepts", "relations") == [(5, 2)]

    with_ontology(project, PREFIXES + content, "t.ttl", {"acronym": "T", "language": "de"}).sync()
    assert found(project, "Sterne, a star, Roter Riese") == ["T:1", "T:2"]


def test_the_three_symptom_files_give_one_index(project, real_data):
    files = {kind: str(real_data / f"ontologies/symp.{kind}.gz") for kind in ("obo", "owl", "json")}
    project.configure(
        {"store": False}, **{kind: {"from": file, "ontology": kind} for kind, file in files.items()}
    ).sync()
    with stook.open(project.folder) as app:
        indexes = app._site.shelf.library().choose([])
        first, *others = (
            {name: each.tolist() for name, each in (index.concepts | index.dictionary).items()} for index in indexes
        )
    assert len(first["iris"]) == 1020
    assert others == [first, first]


def test_real_skos_and_sssom(project, real_data):
    uat = {"from": str(real_data / "ontologies/uat.skos.rdf.gz"), "ontology": "UAT"}
    project.configure({"store": False}, uat=uat, maps=str(real_data / "ontologies/mp_hp_mgi_all.sssom.tsv.gz")).sync()
    assert listed(project, "kind", "concepts", "mappings") == [("ontology", 2275, 0), ("mappings", 0, 1522)]
    assert found(project, "a black hole") == ["UAT:162"]


def test_only_not_denies_a_mapping(project):
    modifiers = ["", " ", '""', "Not", " Not ", "NA", "nan", "not"]
    rows = "".join(f"T:{place}\tskos:exactMatch\t{each}\tM:1\n" for place, each in enumerate(modifiers))
    project.write("m.sssom.tsv", f"subject_id\tpredicate_id\tpredicate_modifier\tobject_id\n{rows}")
    project.configure({"store": False}, m="m.sssom.tsv").sync(code=1)
    assert sorted(line.split()[0][-4:-1] for line in project.export() if line[0] == "<") == ["T_0", "T_1", "T_2"]
    assert [(each["line"], each["message"].split()[2]) for each in project.errors()] == [
        (7, "'NA'"),
        (8, "'nan'"),
        (9, "'not'"),
    ]


@pytest.mark.parametrize(("ending", "relations"), [("\\\\", 1), ("\\\\" * 2, 1), ("\\", 0), ("\\" * 3, 0)])
def test_only_an_unescaped_backslash_continues_a_line(project, ending, relations):
    with_ontology(project, obo(term("T:1", "cap"), term("T:2", "lid", f"comment: C:{ending}", "is_a: T:1"))).sync()
    assert listed(project, "concepts", "relations") == [(2, relations)]


@pytest.mark.parametrize("header", ["[Term", "[ Term ]", " [term", "", "comment: C:\\\n[Term]"])
def test_a_broken_header_merges_no_stanzas(project, header):
    stanzas = term("T:1", "pink rash"), term("T:2", "grey rash"), term("T:3", "black rash")
    with_ontology(project, obo(*(each.replace("[Term]", header) for each in stanzas))).sync()
    assert found(project, "pink rash, grey rash, black rash") == ["T:1", "T:2", "T:3"]
