"""Base documents, then curations whose look-ups change, in any way of running Stook."""

from curations import condition, conditions, diseases, gene, genes, report
from suites import eventually

GENES = '{:name "http://e/genes" :source "file:genes.json" :target "hgnc.json" :format :genes}'
DISEASES = '{:name "http://e/mondo" :source "file:mondo.ttl" :target "mondo.ttl" :format :genegraph.rdf/turtle}'


def test_curations_follow_their_base_documents(university):
    project = university
    project.write("genes.json", genes(gene(1)))
    project.write("mondo.ttl", diseases(":MONDO_2 skos:exactMatch :OMIM_2", MONDO_1="one", MONDO_2="two"))
    project.write("reports.jsonl", f"{report('a')}\n{report('b', condition(2, 'OMIM_2'))}\n")
    project.write("base.edn", f"[{GENES}]")
    project.configure({"include": "base.edn"}, reports={"from": "reports.jsonl", "format": "actionability"})

    def bring_in(source):
        """A service syncs a definition unasked."""
        if "STOOK_URL" not in project.environment:
            project.sync(source)
        eventually(lambda: project("log", source, "--json").json["versions"])

    bring_in("hgnc")
    assert project.sync("reports")["status"] == "changed"
    assert conditions(project) == [("a", "MONDO:1, G1"), ("b", "OMIM:2, HGNC:2")]

    project.write("base.edn", f"[{GENES}\n{DISEASES}]")
    bring_in("mondo")
    eventually(lambda: conditions(project) == [("a", "one, G1"), ("b", "two, HGNC:2")])

    project.remove("reports.jsonl")
    project.write("genes.json", genes(gene(1), gene(2)))
    report_ = project.sync("hgnc", code=None)
    assert (report_["name"], report_["status"], report_["version"]) == ("reports", "changed", 3)
    assert conditions(project) == [("a", "one, G1"), ("b", "two, G2")]
    project.assert_store_agrees()
