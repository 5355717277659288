"""Reads what ``answer`` and ``export`` write, here or at a gateway, into tables."""

import io

from stook.errors import UsageError
from stook.quads import columns
from stook.results import Answer, Truth
from stook_services.app.facade.reading import Reading


def query(project: Reading, sparql: str) -> Answer:
    if not isinstance(sparql, str):
        raise UsageError(f"The query must be text, not {type(sparql).__name__}. For a file, give its read_text().")
    written = project.answer(sparql, output := io.BytesIO(), ["tsv", "ntriples"])
    content = output.getvalue()
    if written.format == "ntriples":
        return Answer(columns.from_statements(content, with_graph=False), project.prefixes())
    if content.startswith((b"true", b"false")):  # a header would begin with "?"
        return Truth(content.startswith(b"true"))
    return Answer(columns.from_tsv(content))


def quads(project: Reading, source: str | None, version: int | None) -> Answer:
    project.export(source, output=(output := io.BytesIO()), version=version, format="nquads")
    return Answer(columns.from_statements(output.getvalue(), with_graph=True), project.prefixes())
