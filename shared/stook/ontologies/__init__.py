"""The index of an ontology, as every service reads it."""
