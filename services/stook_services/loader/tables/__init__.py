"""Loads delimited files into SQL tables. Names are resolved and duplicates found here; the database only writes."""
