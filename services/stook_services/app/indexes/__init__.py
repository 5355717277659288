"""Indexes that make a page cost what a page costs. They are derived from the record, and can be deleted."""
