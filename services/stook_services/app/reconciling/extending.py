"""Data extension: the values that reconciled entities have for some properties."""

import math
import re

from stook.project.prefixes import PREFIXES, term_of
from stook.quads.terms import is_iri, plain_text
from stook_services.app.reconciling.directory import Directory
from stook_services.app.reconciling.properties import Vocabulary
from stook_services.app.reconciling.shapes import Cell, Extended, Extension, Named

MOST_CELLS = 200
_INTEGER = re.compile(r"[+-]?[0-9]{1,9}")  # OpenRefine reads an "int" into 32 bits
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_MOMENT = re.compile(
    r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3])(:[0-5][0-9]){2}(\.[0-9]+)?"
    r"(Z|[+-][01][0-9]:[0-5][0-9])?"
)


def extend(request: Extension, directory: Directory, vocabulary: Vocabulary) -> Extended:
    wanted = {each.id: vocabulary.property(each.id) for each in request.properties}
    terms = {name: term_of(name, vocabulary.prefixes) for name in request.ids}
    rows: dict[str, dict[str, list[Cell]]] = {term: {pid: [] for pid in wanted} for term in terms.values()}
    with directory.reading() as graph:
        entities = f"(SELECT value AS entity FROM {graph.engine.strings(rows)})"
        for pid, each in wanted.items():
            found = graph.engine.rows(
                f"""SELECT entity, {plain_text("term")} AS value, bool_or({is_iri("term")}),
                max(regexp_extract(term, '"\\^\\^<{PREFIXES["xsd"]}(\\w+)>$', 1)) FROM {each.values(entities, graph)}
                WHERE value IS NOT NULL GROUP BY entity, value
                QUALIFY row_number() OVER (PARTITION BY entity ORDER BY value) <= {MOST_CELLS} ORDER BY value"""
            )
            for entity, value, is_entity, datatype in found:
                number = directory.number_of(value) if is_entity else None
                rows[entity][pid].append(_literal(value, datatype) if number is None else dict(directory.named(number)))
    names = {pid: known.name for pid, each in wanted.items() if (known := directory.predicates.get(each.paths[0]))}
    return Extended(
        meta=[
            Named(id=each.id, name=each.id if each.id in vocabulary.fields else names.get(each.id, each.id))
            for each in request.properties
        ],
        rows={name: rows[term] for name, term in terms.items()},
    )


def _literal(value: str, datatype: str) -> Cell:
    """What does not fit its datatype, or the client's numbers, stays text."""
    if datatype.lower().endswith(("integer", "int", "long", "short", "byte")) and _INTEGER.fullmatch(value):
        return {"int": int(value)}
    if datatype in ("decimal", "double", "float") and _DECIMAL.fullmatch(value) and math.isfinite(float(value)):
        return {"float": float(value)}
    return {"date" if datatype == "dateTime" and _MOMENT.fullmatch(value) else "str": value}
