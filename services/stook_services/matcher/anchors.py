"""An entity that hangs on one entity of an earlier rule, as a position does on its holder, is identified by that.

Weights alone cannot say so: among a few positions, a rare title outweighs another holder.
"""

from collections.abc import Sequence

from stook.project.paths import Automaton
from stook.proto.v1 import runs_pb2 as pb
from stook.tables.engine import text, union_all
from stook_services.matcher import ledger, selecting
from stook_services.matcher.world import World


def anchored(rule: pb.Rule, earlier: Sequence[pb.RuleState], found: str, values: str, world: World) -> str:
    """Revises the scored pairs in which each side has, in one field, just one entity of an earlier rule.

    A pair with another anchor is no link, nor one with the same and a field against it: a person has many positions.
    The one pair with the same anchors, and all else equal, is.
    """
    engine = world.engine
    used = f"subject IN (SELECT written FROM {values})"
    typed = _by_rule([selecting.entities_of(each.classes, world.own, used) for each in earlier])
    ours, count = engine.table(
        f"""SELECT v.entity, field, rule, min(term) AS term, bool_or(term <> written) AS is_linked
        FROM {values} AS v JOIN {typed} ON anchor = written GROUP BY ALL HAVING min(term) = max(term)"""
    )
    if not count:
        return found
    found, _ = engine.table(found)
    candidates = f"(SELECT DISTINCT known AS entity FROM {found} SEMI JOIN {ours} USING (entity))"
    paths = Automaton.of([field.against_path for field in rule.fields])
    theirs = f"""SELECT entity AS known, field, rule, min(term) AS its_term
        FROM {selecting.values_of(candidates, paths, world.known(rule))}
        JOIN {_by_rule([ledger.known_of(each, world.artifacts) for each in earlier])} ON anchor = term
        GROUP BY ALL HAVING min(term) = max(term)"""
    names = f"[{', '.join(text(field.name) for field in rule.fields)}]"
    pairs, _ = engine.table(
        f"""SELECT entity, known, bool_and(term = its_term) AS all_agree, bool_or(term = its_term) AS some_agree,
            bool_or(is_linked) AS is_linked, list({names}[field + 1]) AS fields
        FROM {ours} JOIN {found} USING (entity) JOIN ({theirs}) USING (known, field, rule) GROUP BY ALL"""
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


def _by_rule(entities: Sequence[str]) -> str:
    return f"({union_all(f'SELECT entity AS anchor, {n} AS rule FROM {each}' for n, each in enumerate(entities))})"
