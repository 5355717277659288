"""Between tables of terms and the linking engine's numbered records."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stook.likeness import forms
from stook.likeness.arrays import strings
from stook.quads.terms import is_blank, plain_text
from stook.ranges import Array
from stook.tables.engine import Engine, text
from stook_services.matcher.linking import Kind, Matches, Outcome, Side, Values


def numbered(entities: str, engine: Engine) -> tuple[str, int]:
    """A table (id, entity). Shorter IRIs come first, so that person-9 stands before person-10; blank nodes last."""
    order = f"{is_blank('entity')}, strlen(entity), entity"
    return engine.table(f"SELECT row_number() OVER (ORDER BY {order}) - 1 AS id, entity FROM {entities}")


def side_of(records: str, count: int, values: str, names: Sequence[str], engine: Engine) -> Side:
    """From numbered entities and their rows (entity, field, term)."""
    found = engine.arrow(
        f"""SELECT field, id, {plain_text("term")} AS value FROM {values} JOIN {records} USING (entity)
        WHERE value <> '' ORDER BY field, id"""
    )
    bounds = np.searchsorted(found["field"].to_numpy(), np.arange(len(names) + 1))
    parts = (found.slice(start, end - start) for start, end in pairwise(bounds))
    return Side(
        count, {name: Values(part["value"], part["id"].to_numpy()) for name, part in zip(names, parts, strict=True)}
    )


def empty_fields(side: Side) -> list[str]:
    return [name for name, field in side.fields.items() if not len(field.values)]


def pairs_of(matches: Matches, kinds: dict[str, Kind], chosen: Array | slice = slice(None)) -> pa.Table:
    """The pairs with their evidence, still by number."""
    incoming = matches.incoming[chosen]
    columns = {
        "incoming": incoming,
        "known": matches.known[chosen],
        "sure": matches.outcomes[incoming] == Outcome.LINK,
        "score": matches.score[chosen],
    }
    is_identified = np.zeros(len(incoming), bool)
    for place, (name, kind) in enumerate(kinds.items()):
        each = matches.evidence(name, chosen)
        columns |= {f"incoming{place}": each.incoming, f"known{place}": each.known, f"weight{place}": each.weight}
        if kind == "identifier":
            columns[f"form{place}"] = pc.if_else(pc.is_null(each.known), forms.identifier(strings(each.incoming)), "")
            is_identified |= each.weight > 0
    return pa.table({**columns, "is_identified": is_identified})


def links_of(pairs: pa.Table, kinds: dict[str, Kind], incoming: str, known: str, engine: Engine) -> str:
    """The query for those pairs as rows of the ledger of links, with whether an identifier is equal."""
    evidence = ", ".join(
        f"{{field: {text(name)}, incoming: incoming{place}, known: known{place}, weight: weight{place}}}"
        for place, name in enumerate(kinds)
    )
    identifiers = ", ".join(
        f"{{field: {text(name)}, form: form{place}}}" for place, name in enumerate(kinds) if kinds[name] == "identifier"
    )
    return f"""SELECT i.entity, k.entity AS known, sure, score, is_identified, [{evidence}] AS evidence,
        {f"[each FOR each IN [{identifiers}] IF each.form <> '']" if identifiers else "[]"} AS identifiers
        FROM {engine.from_arrow(pairs)} AS pairs JOIN {incoming} AS i ON i.id = pairs.incoming
        JOIN {known} AS k ON k.id = pairs.known"""
