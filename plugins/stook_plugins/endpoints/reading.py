"""Reads an endpoint page by page. Servers cut answers short without a word, so the rows are set against a count."""

from collections.abc import Sequence

from stook import plugin
from stook.plugin import PREFIXES, Context, InputError, plural
from stook_plugins.endpoints.connections import Connection

sql, terms = plugin.sql, plugin.terms
_XSD = PREFIXES["xsd"]
_BLANK = "(isBlank(?s) || isBlank(?o))"
# Virtuoso gives a double only six digits, unless it is asked for its text.
_COLUMNS = f'?g ?s ?p ?o (IF(isNumeric(?o) && DATATYPE(?o) = <{_XSD}double>, STR(?o), "") AS ?t)'
_VIRTUOSOS_OWN = (
    "http://www.openlinksw.com/schemas/virtrdf#",
    "http://www.w3.org/ns/ldp#",
    "http://localuriqaserver/sparql",
)
_FEW_GRAPHS = 20  # these may be large, and each page costs a server all the rows before it
_GRAPHS_AT_ONCE = 200  # Virtuoso takes a second to compile a thousand
_TERM = 'STRUCT(type VARCHAR, value VARCHAR, datatype VARCHAR, "xml:lang" VARCHAR)'
_SHAPE = f"STRUCT(bindings STRUCT({', '.join(f'{name} {_TERM}' for name in 'gspotn')})[])"


class Reader:
    def __init__(self, connection: Connection, ctx: Context) -> None:
        self._connection = connection
        self._ctx = ctx
        self._engine = ctx.engine

    def quads(self, graphs: Sequence[str] | None, *, blank_nodes: bool = True) -> str:
        """A table of these graphs, or of all and the default one, whose quads have no graph."""
        if graphs is None:
            others = " && ".join(f"?g != <{each}>" for each in _VIRTUOSOS_OWN)
            patterns = [
                ("NULL", f"GRAPH ?g {{ ?s ?p ?o }} FILTER({others})"),
                ("NULL", "?s ?p ?o FILTER NOT EXISTS { GRAPH ?h { ?s ?p ?o } }"),
            ]
        elif len(graphs) > _FEW_GRAPHS:
            groups = [graphs[start : start + _GRAPHS_AT_ONCE] for start in range(0, len(graphs), _GRAPHS_AT_ONCE)]
            patterns = [("NULL", f"VALUES ?g {{ <{'> <'.join(each)}> }} GRAPH ?g {{ ?s ?p ?o }}") for each in groups]
        else:
            patterns = [(sql.text(f"<{each}>"), f"GRAPH <{each}> {{ ?s ?p ?o }}") for each in graphs]
        columns = f"{_term('s')} AS subject, {_term('p')} AS predicate, {_term('o')} AS object"
        with self._engine.scope() as kept:
            parts = []
            for place, (graph, pattern) in enumerate(patterns):
                for is_blank in (False, True) if blank_nodes else (False,):
                    rows = self._rows(f"{pattern} FILTER({'' if is_blank else '!'}{_BLANK})", is_blank)
                    parts.append(f"SELECT *, {place} AS place, {graph}::VARCHAR AS asked FROM {rows}")
            named = f"coalesce({_term('g')}, asked) AS graph"
            found, count = self._engine.table(f"SELECT {named}, {columns} FROM ({sql.union_all(parts)})")
            table, valid = self._engine.table(f"FROM {found} WHERE subject || predicate || object IS NOT NULL")
            kept.append(table)
        if valid < count:
            self._ctx.warn(f"Left out {plural(count - valid, 'triple')} whose IRI or language tag is not valid.")
        return table

    def _rows(self, pattern: str, has_blank_nodes: bool) -> str:
        """Servers page without sorting far faster, and nearly always in one order. The count shows when not."""
        for source in (pattern, f"{{ SELECT * {{ {pattern} }} ORDER BY ?g ?s ?p ?o }}"):
            expected = self._count(pattern)
            size = expected if has_blank_nodes else self._connection.page_size
            pages, offset = [self._engine.table(f"SELECT unnest((NULL::{_SHAPE}).bindings, max_depth := 2)")[0]], 0
            while offset < expected:
                page, count = self._select(f"SELECT {_COLUMNS} {{ {source} }} LIMIT {size} OFFSET {offset}")
                if not count:
                    break
                pages.append(page)
                self._ctx.progress(offset := offset + count, expected)
            rows, count = self._engine.table(f"SELECT DISTINCT * FROM ({sql.union_all(f'FROM {t}' for t in pages)})")
            if has_blank_nodes and len(pages) > 2 and self._engine.has_rows(_numbered_anew(rows)):
                raise InputError(
                    f"The server's row limit cuts its {expected:,} triples with blank nodes, which it names anew in "
                    "each answer. Raise that limit."
                )
            for page in pages:
                self._engine.drop(page)
            if count == expected and (not expected or self._count(pattern) == expected):
                return rows
        raise InputError(
            f"The server counts {plural(expected, 'triple')}, but gave {count:,} or was edited meanwhile, so nothing "
            "was taken. Try again, and check its limits."
        )

    def _count(self, pattern: str) -> int:
        table, rows = self._select(f"SELECT (COUNT(*) AS ?n) {{ {pattern} }}")
        count = self._engine.row(f"SELECT try_cast(n.value AS BIGINT) FROM {table}")[0] if rows == 1 else None
        self._engine.drop(table)
        if count is None:
            raise InputError("The server did not answer a request to count its triples. Check the URL.")
        return int(count)

    def _select(self, sparql: str) -> tuple[str, int]:
        import duckdb

        body = self._connection.query(sparql, self._ctx).body
        answer = f"""read_json({sql.file(body)}, format = 'unstructured', columns = {{results: {sql.text(_SHAPE)}}},
            maximum_object_size = {body.stat().st_size + 1024}, hive_partitioning = false)"""
        try:
            return self._engine.table(f"SELECT unnest(results.bindings, max_depth := 2) FROM {answer}")
        except duckdb.InvalidInputException:
            raise InputError("The server's answer is cut off, or is no SPARQL result in JSON. Try again.") from None
        finally:
            body.unlink()


def _numbered_anew(rows: str) -> str:
    """Jena and its kin count blank nodes from b0 in each answer."""
    numbered = " OR ".join(
        f"({each}.type = 'bnode' AND regexp_full_match({each}.value, '\\D{{0,5}}[01]'))" for each in "so"
    )
    return f"(FROM {rows} WHERE {numbered})"


def _term(name: str) -> str:
    """A binding as an N-Triples term; NULL if it is unbound or not valid."""
    value = f"coalesce(nullif(t.value, ''), {name}.value)" if name == "o" else f"{name}.value"
    language, datatype = f'{name}."xml:lang"', f"{name}.datatype"
    ending = f"""CASE WHEN {language} <> '' THEN '@' || {terms.checked_language(language)}
        WHEN {datatype} <> '{_XSD}string' THEN '^^' || {terms.checked_iri(datatype, None)} ELSE '' END"""
    return f"""CASE WHEN {name}.type = 'uri' THEN {terms.checked_iri(f"{name}.value", None)}
        WHEN {name}.type = 'bnode' THEN '_:b' || md5(place || ' ' || {name}.value)
        WHEN ends_with({name}.type, 'literal') THEN {terms.quoted(value)} || {ending} END"""
