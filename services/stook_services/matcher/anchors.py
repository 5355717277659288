"""An entity that hangs on one entity of an earlier rule, as a position does on its holder, is identified by that.

Weights alone cannot say so: among a few positions, a rare title outweighs another holder.
"""

from stook.tables.engine import Engine, text


def anchored(found: str, anchors: str, known_values: str, fields: list[str], engine: Engine) -> str:
    """Revises scored pairs, given the rows (entity, field, term, is_linked) of the anchors.

    A pair with another anchor is no link, nor one with the same and a field against it: a person has many positions.
    The one pair with the same anchors, and all else equal, is.
    """
    names = f"[{', '.join(map(text, fields))}]"
    pairs, _ = engine.table(
        f"""SELECT a.entity, known, bool_and(is_shared) AS all_agree, bool_or(is_shared) AS some_agree,
            bool_or(is_linked) AS is_linked, list({names}[field + 1]) AS fields
        FROM (SELECT a.*, known, (known, field, term) IN (SELECT (entity, field, term) FROM {known_values}) AS is_shared
            FROM {anchors} AS a JOIN {found} USING (entity)
            WHERE (known, field) IN (SELECT (entity, field) FROM {known_values})) AS a
        GROUP BY ALL"""
    )
    others = "[lower(e.incoming) = lower(e.known) FOR e IN evidence IF NOT list_contains(fields, e.field)]"
    differs = "len([e FOR e IN evidence IF e.weight < 0 AND NOT list_contains(fields, e.field)]) > 0"
    judged = f"""SELECT f.*, all_agree AND list_bool_and({others}) IS TRUE AS is_same,
            NOT is_identified AND (NOT all_agree OR all_agree AND {differs}) AS is_doubtful,
            is_doubtful AND NOT some_agree AND (is_linked OR score < 0.5) AS is_other
        FROM {found} AS f LEFT JOIN {pairs} USING (entity, known)"""
    return f"""SELECT * EXCLUDE (is_same, is_doubtful, is_other, is_settled)
            REPLACE (is_settled OR sure AND is_doubtful IS NOT TRUE AS sure)
        FROM (SELECT *, count(*) FILTER (is_same) OVER (PARTITION BY entity) = 1 AS is_settled FROM ({judged}))
        WHERE if(is_settled, is_same, is_other IS NOT TRUE)"""
