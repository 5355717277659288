"""Arranges a change by entity, with each one's dependants under it: a position under its holder."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from stook import reports
from stook.quads.labels import LABELS, PERSONAL_NAMES
from stook.quads.terms import RDF_TYPE, is_blank
from stook.tables.engine import text
from stook_services.app.names import Names, World

# VIVO seldom types a person as foaf:Person, and its ontology may not be among the sources.
_PERSON_CLASS = (
    "[/#](Person|FacultyMember|EmeritusFaculty|EmeritusProfessor|Librarian|NonAcademic|NonFacultyAcademic"
    "|Postdoc|(Graduate|Undergraduate)?Student)>$"
)
_DEEPEST = 6  # the cells of a long list stand side by side below this


def by_entity(
    compared: str, world: World, prefixes: Mapping[str, str], limit: int | None, offset: int = 0
) -> tuple[list[reports.EntityChange], int]:
    """The first ``limit`` entities, and the number left out."""
    engine = world.engine
    changed, _ = engine.table(
        f"""SELECT subject, CASE WHEN NOT bool_or(before) THEN 'added' WHEN NOT bool_or(after) THEN 'removed'
            ELSE 'changed' END AS change FROM {compared} GROUP BY subject HAVING bool_or(before <> after)"""
    )
    changes: dict[str, Any] = dict(engine.rows(f"FROM {changed}"))
    owners, links = _owners(changed, compared, world)
    parts = _forest(changes, owners)
    roots = sorted(parts.pop(None, []), key=lambda term: (term[0] == "_", term))
    roots = roots[offset:]
    shown = roots[:limit]
    members = list(shown)
    for term in members:
        members += parts[term]
    rows = engine.rows(
        f"""SELECT subject, predicate, object, graph, after FROM {compared}
        WHERE before <> after AND subject IN (FROM {engine.strings(members)}) ORDER BY ALL"""
    )
    names = Names(
        {*members, *(term for row in rows for term in row[1:3]), *filter(None, map(links.get, members))},
        world,
        prefixes,
    )
    facts: dict[tuple[str, bool], list[reports.Fact]] = defaultdict(list)
    for subject, predicate, value, graph, after in rows:
        shown_as = names.short(value) if predicate == RDF_TYPE else names.text(value)
        fact = reports.Fact(predicate=predicate, object=value, graph=graph, name=names.word(predicate), text=shown_as)
        facts[subject, after].append(fact)

    def entity(term: str) -> reports.EntityChange:
        return reports.EntityChange(
            term=term,
            short=names.short(term),
            label=names.label(term),
            kind=names.kind(term) or (names.word(links[term]) if term in links else None),
            change=changes.get(term, "same"),
            added=facts[term, True],
            removed=facts[term, False],
            parts=sorted(
                map(entity, parts[term]),
                key=lambda part: (part.change != "removed", part.label or "", part.term),
            ),
        )

    entities = sorted(
        map(entity, shown), key=lambda each: (each.label is None, (each.label or "").casefold(), each.term)
    )
    return entities, len(roots) - len(shown)


def _owners(changed: str, compared: str, world: World) -> tuple[dict[str, str], dict[str, str]]:
    """Whom each changed entity belongs to, and the predicate by which it is referred to.

    An entity belongs to the one person that it is linked with. One without a label may instead belong to the
    one person two links above it, as a name does through a contact card, or to the one changed entity above it.
    """
    engine = world.engine
    is_link = f"""predicate <> {text(RDF_TYPE)} AND NOT starts_with(object, '"')"""
    above, _ = engine.table(
        f"FROM {world.triples(f'{is_link} AND object IN (SELECT subject FROM {changed})')} WHERE subject <> object"
    )
    unlabelled, _ = engine.table(
        f"""SELECT subject AS entity FROM {changed} WHERE {is_blank("subject")}
        OR subject NOT IN (SELECT subject FROM {compared} WHERE predicate IN (FROM {engine.strings(LABELS)}))"""
    )
    nameless = f"(FROM {above} WHERE object IN (FROM {unlabelled}))"
    higher = world.triples(
        f"{is_link} AND object IN (SELECT subject FROM {nameless} ANTI JOIN {changed} USING (subject))"
    )
    near, _ = engine.table(
        f"""SELECT object AS entity, subject AS other, 1 AS distance FROM {above}
        UNION SELECT subject, object, 1 FROM {compared} SEMI JOIN {changed} USING (subject) WHERE {is_link}
        UNION SELECT a.object, h.subject, 2 FROM {nameless} AS a JOIN {higher} AS h ON h.object = a.subject"""
    )
    personal = f"""(predicate IN (FROM {engine.strings(PERSONAL_NAMES)})
        OR predicate = {text(RDF_TYPE)} AND regexp_matches(object, {text(_PERSON_CLASS)}))"""
    candidates = f"subject IN (SELECT other FROM {near} UNION ALL SELECT subject FROM {changed})"
    people, _ = engine.table(
        f"SELECT DISTINCT subject FROM {world.triples(f'{personal} AND {candidates}')} WHERE NOT {is_blank('subject')}"
    )
    owners = engine.rows(
        f"""SELECT entity, arg_min(owner, choice) FROM (
            SELECT entity, min(other) AS owner, distance AS choice FROM {near} WHERE other IN (FROM {people})
                AND NOT {is_blank("entity")} GROUP BY entity, distance HAVING count(DISTINCT other) = 1
            UNION ALL SELECT object, min(subject), 3 FROM {nameless} SEMI JOIN {changed} USING (subject)
                GROUP BY object HAVING count(DISTINCT subject) = 1 OR {is_blank("object")})
        WHERE entity NOT IN (FROM {people}) GROUP BY entity"""
    )
    return dict(owners), dict(engine.rows(f"SELECT object, min(predicate) FROM {above} GROUP BY object"))


def _forest(changes: Mapping[str, str], owners: Mapping[str, str]) -> dict[str | None, list[str]]:
    """Each entity's parts, with the roots under None. A cycle is cut where it is met."""
    parts: dict[str | None, list[str]] = defaultdict(list)
    placed: dict[str, tuple[str | None, int]] = {}  # under what, and how deep
    for start in sorted(changes):
        chain: dict[str, None] = {}
        term: str | None = start
        while term is not None and term not in placed and term not in chain:
            chain[term] = None
            term = owners.get(term)
        parent = term if term in placed else None
        for term in reversed(chain):
            depth = 0 if parent is None else placed[parent][1] + 1
            if parent is not None and depth > _DEEPEST:
                parent, depth = placed[parent]
            placed[term] = parent, depth
            parts[parent].append(term)
            parent = term
    return parts
