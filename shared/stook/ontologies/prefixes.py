"""The prefixes that both the readers of ontologies and the index need, beyond those of every project."""

ONTOLOGY_PREFIXES = {
    "oboInOwl": "http://www.geneontology.org/formats/oboInOwl#",
    "omv": "http://omv.ontoware.org/2005/05/ontology#",
    "portal": "http://data.bioontology.org/metadata/",
    "umls": "http://bioportal.bioontology.org/ontologies/umls/",
}
