"""The formats of ClinGen's data service that need more than a mapping."""

HGNC_IRI = "https://identifiers.org/hgnc:"
