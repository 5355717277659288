"""Invented genes, diseases and actionability messages."""

import json

OBO = "http://purl.obolibrary.org/obo/"
NCBI = "https://www.ncbi.nlm.nih.gov/gene/"
CONDITIONS = "SELECT ?a ?b { ?a obo:SEPIO_0000276/rdfs:label ?b }"


def gene(number, **fields):
    return {"hgnc_id": f"HGNC:{number}", "symbol": f"G{number}", "entrez_id": f"10{number}", **fields}


def genes(*records):
    return json.dumps({"response": {"numFound": len(records), "docs": records}})


def diseases(*statements, **labels):
    prefixes = f"""@prefix : <{OBO}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        @prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix owl: <http://www.w3.org/2002/07/owl#> ."""
    labelled = [f':{name} rdfs:label "{label}"' for name, label in labels.items()]
    return prefixes + "".join(f"\n{each} ." for each in [*statements, *labelled])


def condition(number=1, disease="MONDO_1", **more):
    return {"iri": OBO + disease, "gene": f"HGNC:{number}", **more}


def report(name, *conditions, **fields):
    message = {
        "iri": f"http://e/{name}",
        "statusFlag": "Released",
        "affiliations": [{"id": "Adult AWG", "name": "Adults"}],
        "conditions": conditions or [condition()],
    }
    return json.dumps({key: value for key, value in (message | fields).items() if value is not ...})


def conditions(project):
    return [(name.removeprefix("http://e/"), label) for name, label in project.select(CONDITIONS)]
