"""Turns a mapping into SQL."""
