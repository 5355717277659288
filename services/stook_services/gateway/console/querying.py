"""The SPARQL page: the first rows of an answer, and all of it as a download."""

import io
from collections.abc import Iterable
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response

from stook.errors import StookError
from stook_services.app import Stook
from stook_services.app.delivery import EXTENSIONS, FORMULA
from stook_services.gateway.console.pages import PREFIX, page
from stook_services.gateway.replies import sent, spool

ROWS = 100
_FIRST_QUERY = "SELECT ?entity ?label\nWHERE { ?entity rdfs:label ?label }\nLIMIT 20"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
Text = Annotated[str, Form()]


def routes(project: Stook) -> APIRouter:
    router = APIRouter(prefix=PREFIX)

    def shown(request: Request, query: str, status: int = 200, **values: Any) -> Response:
        values = {"answer": None, "problem": "", "prefixes": project.prefixes(), "size": ROWS, **values}
        return page(request, "query", status, query=query, has_store=project.project.settings.store, **values)

    @router.get("/query")
    def form(request: Request, query: str = _FIRST_QUERY) -> Response:
        """A link fills the query in, and does not run it."""
        return shown(request, query)

    @router.post("/query")
    def run(
        request: Request,
        query: Text = "",
        download: Annotated[Literal["csv", "json", "xml", "turtle", "ntriples"] | None, Form()] = None,
    ) -> Response:
        try:
            if download:
                return _download(project, query, download)
            written = project.answer(query, answer := io.BytesIO(), ["tsv", "ntriples"], most=ROWS + 1)
        except StookError as error:
            return shown(request, query, 400, problem=str(error))
        return shown(request, query, answer=_table(answer.getvalue(), written.format))

    return router


def _table(content: bytes, form: str) -> dict[str, Any]:
    import pyoxigraph as ox

    def cells(rows: Iterable[Iterable[object]]) -> list[list[tuple[str, str | None]]]:
        """Each as a term, with its text if it is a literal."""
        return [[(str(each or ""), each.value if type(each) is ox.Literal else None) for each in row] for row in rows]

    if form == "ntriples":
        triples = (quad.triple for quad in ox.parse(content, ox.RdfFormat.N_TRIPLES, lenient=True))
        return {"kind": "graph", "columns": ["subject", "predicate", "object"], "rows": cells(triples)}
    results = ox.parse_query_results(content, ox.QueryResultsFormat.TSV)
    if isinstance(results, ox.QueryBoolean):
        return {"kind": "boolean", "value": bool(results)}
    return {"kind": "rows", "columns": [each.value for each in results.variables], "rows": cells(results)}


def _download(project: Stook, query: str, form: str) -> Response:
    written = project.answer(query, body := spool(), [form])
    if form == "csv":
        with body as exact:
            _as_text(exact, body := spool())
    name = f"answer.{EXTENSIONS.get(form, form)}"
    return sent(body, written.media_type, {"Content-Disposition": f'attachment; filename="{name}"'})


def _as_text(exact: IO[bytes], output: IO[bytes]) -> None:
    """CSV in which a spreadsheet finds no formula. Numbers stay numbers."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv

    exact.seek(0)
    names = exact.readline().decode().strip().split(",")
    exact.seek(0)
    reader = csv.open_csv(
        exact,
        csv.ReadOptions(block_size=64 << 20),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    output.write("\ufeff".encode())  # without it, Excel reads another encoding
    with csv.CSVWriter(output, reader.schema) as writer:
        for batch in reader:
            columns = [
                pc.if_else(
                    pc.match_substring_regex(each, _NUMBER), each, pc.replace_substring_regex(each, FORMULA, r"\1'\2")
                )
                for each in batch.columns
            ]
            writer.write(pa.record_batch(columns, reader.schema))
