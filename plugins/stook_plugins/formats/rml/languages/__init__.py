"""Reads a mapping, in any of the languages and from any number of files, into the one model."""

from stook_plugins.formats.rml.model import Mapping


def read(files: dict[str, bytes]) -> Mapping:
    mapping = Mapping()
    short = {name: files[name] for name in files if name.lower().endswith((".yml", ".yaml", ".yarrrml", ".yarrr"))}
    if short:
        from stook_plugins.formats.rml.languages import yarrrml

        yarrrml.read(short, mapping)
    if long := {name: content for name, content in files.items() if name not in short}:
        from stook_plugins.formats.rml.languages import turtle

        turtle.read(long, mapping)
    return mapping
