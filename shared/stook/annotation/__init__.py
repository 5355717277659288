"""Finds ontology concepts in text. `finder.find_mentions` is the way in."""
