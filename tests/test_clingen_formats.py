"""The formats hgnc and actionability, and look-ups in mappings."""

import gzip
import json
import re

import pytest

from curations import NCBI, OBO, condition, conditions, diseases, gene, genes, report
from stook.plugin import Context, Document, Retract, Skip
from stook_plugins.formats.clingen.actionability import Actionability
from support import call, canonical, mapped, short, yarrrml

PREFIXES = f"""@prefix : <{OBO}> . @prefix cg: <http://dataexchange.clinicalgenome.org/terms/> .
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix dc: <http://purl.org/dc/terms/> .
    @prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
    @prefix gene: <{NCBI}> . @prefix hgnc: <https://identifiers.org/hgnc:> ."""


def assert_graph(project, source, graph, turtle):
    import pyoxigraph as ox

    expected = ox.parse(f"{PREFIXES} <{graph}> {{ {turtle} }}", ox.RdfFormat.TRIG)
    assert canonical(project("export", source).out) == canonical(ox.serialize(expected, format=ox.RdfFormat.N_QUADS))


def outcomes(content, name="message"):
    """Without a project, and so with no answer to any look-up."""
    ctx = Context(None, lookup=lambda _, values, inverse: {term: [] for each in values.values() for term in each})
    content = content if isinstance(content, bytes) else content.encode()
    return list(Actionability().transform(list(Actionability().split(Document(name, content), ctx)), ctx))


def objects(outcome, predicate):
    outcome.nquads.seek(0)
    return sorted(re.findall(rf'{predicate}> ["<](?:{OBO})?([^">]*)', outcome.nquads.read().decode()))


@pytest.fixture
def clingen(project):
    project.write("hgnc.json", genes(gene(1), gene(2)))
    project.write("mondo.ttl", diseases(MONDO_1="one"))
    return project.configure(
        reports={"from": "reports.jsonl", "format": "actionability", "guard": False},
        genes={"from": "hgnc.json", "format": "hgnc", "guard": False},
        mondo={"from": "mondo.ttl", "guard": False},
    )


def test_genes_with_and_without_an_entrez_id(clingen):
    whole = gene(1, name='a "b"', location="1p1", locus_type="RNA, micro", ensembl_gene_id="ENSG1", entrez_id=101)
    whole |= {"alias_symbol": ["A", "B"], "prev_symbol": "A", "prev_name": ["é"], "other": {"symbol": "no"}}
    records = genes(whole, gene(2, entrez_id=""), gene(3, entrez_id=None, locus_type="unknown", alias_symbol=[]))
    clingen.write("hgnc.json", gzip.compress(records.encode("utf-8-sig")))
    clingen.sync("genes")
    assert_graph(
        clingen,
        "genes",
        "http://e/graph/genes",
        r"""gene:101 a :SO_0000704, :SO_0000276 ; skos:prefLabel "G1" ; skos:altLabel "a \"b\"" ; :SO_0000341 "1p1" ;
            skos:hiddenLabel "A", "B", "é" ;
            owl:sameAs <HGNC:1>, hgnc:1, <http://rdf.ebi.ac.uk/resource/ensembl/ENSG1> .
        hgnc:2 a :SO_0000704 ; skos:prefLabel "G2" ; owl:sameAs <HGNC:2> .
        hgnc:3 a :SO_0000704 ; skos:prefLabel "G3" ; owl:sameAs <HGNC:3> .""",
    )


@pytest.mark.parametrize(
    ("content", "said", "symbols"),
    [
        (genes(gene(3))[:-9], "This is not valid JSON", "G1 G2"),
        ('{"error": "busy"}', "under response.docs", "G1 G2"),
        (genes(gene(3, name="\ud800")), "a broken character", "G1 G2"),
        (genes(gene(3), {"symbol": "G4"}), "Record 2 has no hgnc_id", "G3"),
        (genes(gene(3, entrez_id="7 8")), "HGNC:3 has the entrez_id '7 8'", "G3"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_genes_are_reported(clingen, content, said, symbols):
    clingen.sync("genes")
    clingen.write("hgnc.json", content)
    assert said in clingen("sync", "genes", code=1).err
    assert " ".join(sorted(re.findall(r'prefLabel> "(\w+)', clingen("export").out))) == symbols


def test_a_report_is_a_graph_of_its_own(clingen):
    scores = [{"ScoringGroups": [{"Interventions": [{"ScoringGroups": [{"Total": t} for t in ("11CC", "IN", 7)]}]}]}]
    message = report(
        "r",
        title="Title",
        curationVersion="1.1",
        scoreDetails="http://e/scores",
        dateISO8601="2024-01-15",
        searchDates=["2023-11-01"],
        assertions=[condition(assertion="Strong Actionability"), condition(2, assertion="no actionability")],
        preferred_conditions=[condition()],
        scores=scores,
    )
    clingen.write("reports.jsonl", message)
    clingen.sync()
    assert_graph(
        clingen,
        "reports",
        "http://e/r",
        """<http://e/r> a :SEPIO_0003010 ; rdfs:label "Title" ; dc:hasVersion "1.1" ; dc:source "http://e/scores" ;
            cg:has_total_actionability_score 11, 0, 7 ;
            :SEPIO_0000159
                [:SEPIO_0000160 "2024-01-15"; :BFO_0000055 :SEPIO_0000155;
                    :SEPIO_0000017 cg:AdultActionabilityWorkingGroup],
                [:SEPIO_0000160 "2023-11-01"; :BFO_0000055 :SEPIO_0000148;
                    :SEPIO_0000017 cg:AdultActionabilityWorkingGroup];
            :SEPIO_0000276 [a :SEPIO_0000219, cg:ActionabilityGeneticCondition ; rdfs:subClassOf :MONDO_1 ;
                :SEPIO_0000278 gene:101 ; rdfs:label "one, G1"] ;
            :BFO_0000051
                [a :SEPIO_0003003, cg:ActionabilityAssertionForPreferredCondition ;
                    :SEPIO_0000388 gene:101 ; :SEPIO_0000389 :SEPIO_0003536 ; :SEPIO_0000390 :MONDO_1],
                [a :SEPIO_0003003 ;
                    :SEPIO_0000388 gene:102 ; :SEPIO_0000389 :SEPIO_0003540 ; :SEPIO_0000390 :MONDO_1] .""",
    )


def test_what_is_unknown_or_ambiguous_keeps_its_id_until_it_is_settled(clingen):
    cases = {name: condition(1, f"OMIM_{number}") for number, name in enumerate(["to", "from", "none", "two", "old"])}
    cases |= {"gene": condition(9), "twins": condition(2)}
    clingen.write("reports.jsonl", "\n".join(report(name, each) for name, each in cases.items()))
    clingen.write("hgnc.json", genes(gene(1), gene(2), gene(2, entrez_id="7")))
    matches = [
        ":MONDO_1 skos:exactMatch <https://omim.org/entry/0>, <OMIM:3>, <http://identifiers.org/omim/4>",
        ":OMIM_1 skos:exactMatch :MONDO_1, :DOID_1",
        ":MONDO_3 skos:exactMatch <OMIM:4> ; owl:deprecated true",
        ':MONDO_1 rdfs:label "eins"@de',
    ]
    clingen.write("mondo.ttl", diseases(*matches, ":MONDO_2 skos:exactMatch <OMIM:3>", MONDO_1="one"))
    outcome = clingen("sync", code=1)
    assert dict(conditions(clingen)) == {
        "to": "one, G1", "from": "one, G1", "old": "one, G1", "none": "OMIM:2, G1", "two": "OMIM:3, G1",
        "gene": "one, HGNC:9", "twins": "one, HGNC:2",
    }  # fmt: skip
    assert sorted(each["message"][:30] for each in clingen.errors()) == [
        "HGNC:2 has more than one gene ",
        "OMIM:3 has more than one MONDO",
    ]
    assert "No MONDO match was found for 1 id: OMIM:2." in outcome.err
    assert clingen.select("SELECT ?a { e:none obo:SEPIO_0000276/rdfs:subClassOf ?a }") == [(f"{OBO}OMIM_2",)]

    clingen.write("hgnc.json", genes(gene(1), gene(2), gene(9)))
    clingen.write("mondo.ttl", diseases(*matches, ":MONDO_1 skos:exactMatch :OMIM_2", MONDO_1="one"))
    clingen.sync("genes", "mondo")
    assert {label for _, label in conditions(clingen)} == {"one, G1", "one, G2", "one, G9"}
    assert clingen.errors() == []


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({}, "SEPIO_0003541"),
        ({"statusFlag": "Released - Under Revision", "assertions": None}, "SEPIO_0003541"),
        ({"earlyRuleOutStatus": "Failed"}, "SEPIO_0003539"),
        *(
            ({"assertions": [condition(assertion=f"{word} Actionability")]}, f"SEPIO_000{number}")
            for number, word in enumerate(["Definitive", "Strong", "Moderate", "Limited", "Insufficient", "No"], 3535)
        ),
    ],
)
def test_verdicts(fields, verdict):
    [quads] = outcomes(report("r", **fields))
    assert (quads.graph, objects(quads, "SEPIO_0000389")) == ("http://e/r", [verdict])


def test_an_unknown_verdict_costs_only_itself():
    bad, quads = outcomes(report("r", assertions=[condition(assertion="Stronk Actionability")]))
    assert "Did you mean 'Strong Actionability'?" in bad.message
    assert (objects(quads, "SEPIO_0000389"), objects(quads, "SEPIO_0000390")) == ([], ["MONDO_1"])


def test_a_retraction_needs_only_its_iri_and_a_draft_does_nothing():
    retraction = '{"statusFlag": "Retracted", "iri": "http://e/r", "conditions": 7}'
    assert outcomes(retraction) == [Retract("message", "http://e/r")]
    assert outcomes('{"statusFlag": "In Preparation"}') == [Skip("message")]


@pytest.mark.parametrize(
    ("message", "said"),
    [
        (report("r", statusFlag=...), "statusFlag is missing"),
        (report("r", statusFlag="Withdrawn"), "statusFlag is 'Withdrawn'"),
        (report("r", conditions=...), "conditions is missing"),
        (report("r", affiliations=[{"id": "Adult AWG"}]), "affiliations[0].name is missing"),
        (report("r", condition(gene="BRCA1")), "conditions[0].gene is 'BRCA1', and not an id such as HGNC:17129"),
        (report("r", condition(disease="DOID_1")), "conditions[0].iri is"),
        (report("r r"), "iri: Write an absolute IRI"),
        (report("r", title="\ud800"), "Invalid JSON"),
        ('{"statusFlag": "Retracted"}', "iri is missing"),
        (report("r")[:-5], "Invalid JSON"),
        ('{"a":' * 5000, "Invalid JSON"),
        (b"\xff\x01", "Invalid JSON"),
        ("null", "should be an object"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_an_invalid_message_is_an_error_and_never_an_empty_graph(message, said):
    [failed] = outcomes(message)
    assert said in failed.message


A, B = report("a"), report("b")


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("f.jsonl", f"{A}\r\n\r\n{B}".encode("utf-8-sig"), ["f.jsonl#1", "f.jsonl#3"]),
        ("f.jsonl.gz", gzip.compress(f"{A}\n{B}\n".encode("utf-16")), ["f.jsonl.gz#1", "f.jsonl.gz#2"]),
        ("f", f"{A}\n{B}\n", ["f#1", "f#2"]),
        ("f", f" [\n{A},\n{B}]", ["f#1", "f#2"]),
        ("f", json.dumps(json.loads(A), indent=1).encode("utf-8-sig"), ["f"]),
    ],
    ids=["lines", "UTF-16", "unnamed lines", "array", "one"],
)
def test_a_file_is_cut_into_its_messages_in_order(name, content, keys):
    found = [(each.key, each.graph) for each in outcomes(content, name)]
    assert found == list(zip(keys, ["http://e/a", "http://e/b"], strict=False))


def test_an_empty_file_removes_no_report(clingen):
    clingen.write("reports.jsonl", A)
    clingen.sync()
    clingen.write("reports.jsonl", "\n")
    assert "The file is empty" in clingen("sync", code=1).err
    assert conditions(clingen) == [("a", "one, G1")]


def test_the_sample_messages(real_data):
    found = outcomes((real_data / "streams/made-up/actionability.jsonl").read_bytes())
    [retraction], reports = found[:1], found[1:]
    assert retraction.graph == "https://example.org/actionability/DEMO001"
    assert [objects(each, "actionability_score") for each in reports] == [["9"], ["10"]]


def test_a_mapping_finds_genes_by_symbol_and_follows_them(project):
    def by_symbol(value):
        return call("stook:subjectOf", value=value, predicate="skos:prefLabel", otherwise="skos:hiddenLabel")

    several = by_symbol(call("grel:string_split", valueParameter="$(more)", p_string_sep=";"))
    band = call("stook:objectOf", value=by_symbol("$(symbol)"), predicate="obo:SO_0000341")
    pairs = {"e:gene": by_symbol("$(symbol)") | {"type": "iri"}, "e:more": several}
    project.write("m.yml", yarrrml(*({"p": p, "o": o} for p, o in pairs.items())))
    project.write("t.csv", "id,symbol,more\n1,G1,G2;OLD\n2,OLD,\n3,BOTH,\n4,NEW,G1;NEW\n5,,\n")
    first, second = gene(1, alias_symbol=["BOTH", "G2"], location="1p"), gene(2, alias_symbol=["BOTH", "OLD"])
    project.write("hgnc.json", genes(first, second))
    assert "Name one in 'after'" in project.configure(scores=mapped("t.csv"))("check", code=2).err
    scores = mapped("t.csv", after="genes", guard=False)
    project.configure(scores=scores, genes={"from": "hgnc.json", "format": "hgnc", "guard": False})("check")

    def found():
        return [re.sub(rf'{NCBI}|[<>"]| graph.*', "", line) for line in short(project("export", "scores"))]

    project.sync(code=1)
    assert found() == ["1 gene 101", "1 more 102", "2 gene 102", "4 more 101"]
    ambiguous, *unknown = sorted((each["line"], each["message"]) for each in project.errors())
    assert ambiguous[0] == 4
    assert f"'BOTH' is ambiguous by prefLabel or hiddenLabel: {NCBI}101, {NCBI}102" in ambiguous[1]
    assert unknown
    assert all(line == 5 and "'NEW' is not found" in message for line, message in unknown)

    project.edit("t.csv", "3,BOTH,", "3,G2,")
    project.sync(code=1)
    project.write("hgnc.json", genes(first, second, gene(3, symbol="NEW")))
    project.sync("genes")
    assert found() == ["1 gene 101", "1 more 102", "2 gene 102", "3 gene 102", "4 gene 103", "4 more 101", "4 more 103"]

    project.write("m.yml", yarrrml({"p": "e:band", "o": band}))
    project.sync(code=1)
    assert found() == ["1 band 1p"]
