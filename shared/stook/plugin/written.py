"""Quads that a plugin wrote in SQL have passed no parser. One bad term would stop the store that all sources share."""

from collections.abc import Iterator
from contextlib import contextmanager

from stook.plugin.base import Step
from stook.plugin.blame import Origin, blaming, origin_of
from stook.plugin.context import Context
from stook.quads.terms import COLUMNS, statement
from stook.tables.engine import Engine, text

_ADVICE = 'Write terms as N-Triples: <iri> or "text". stook.plugin.terms.quoted makes a literal.'


@contextmanager
def running_sql(origin: Origin) -> Iterator[None]:
    """A query fails long after the call that returned it."""
    import duckdb

    with blaming(origin, duckdb.ProgrammingError, duckdb.DataError):
        yield


def applied(step: Step, quads: str, ctx: Context) -> str:
    """The query for what a step makes of these quads. Those that it gives no graph go to the source's."""
    origin, query = origin_of(step), step.apply(quads, ctx)
    if not isinstance(query, str):
        raise origin.breach(f"gave {type(query).__name__} from apply. Return SQL, such as f'FROM {{quads}} WHERE ...'.")
    query = f"FROM {quads}" if query == quads else query.rstrip().removesuffix(";")
    rows = f"SELECT {COLUMNS} FROM ({query}\n)"  # it may end in a comment
    if ctx.graph and not origin.is_built_in:
        rows = f"SELECT * REPLACE (coalesce(graph::TEXT, {text(f'<{ctx.graph}>')}) AS graph) FROM ({rows})"
    return checked(rows, origin, ctx.engine)


def checked(query: str, origin: Origin, engine: Engine) -> str:
    """The same rows, once they are known to be quads. The built-in plugins are spared the cost."""
    if origin.is_built_in:
        return query
    import pyoxigraph as ox

    with running_sql(origin):
        rows, _ = engine.table(query)
        if engine.has_rows(f"{rows} WHERE document || subject || predicate || object IS NULL"):
            raise origin.breach("gave a quad with a NULL document or term. Leave such rows out.")
        given, parsed = engine.new_file(), engine.new_file()
        count = engine.write_lines(f"SELECT {statement()} FROM {rows}", given)
    try:
        ox.serialize(ox.parse(path=given, format=ox.RdfFormat.N_QUADS), parsed, ox.RdfFormat.N_QUADS)
        with parsed.open("rb") as file:
            if sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 20), b"")) != count:
                raise SyntaxError("a row is not one statement")
    except SyntaxError as error:
        raise origin.breach(f"gave a quad that is not valid ({error}). {_ADVICE}") from None
    finally:
        given.unlink()
        parsed.unlink(missing_ok=True)
    return f"FROM {rows}"
