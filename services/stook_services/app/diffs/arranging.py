"""Arranges a change by entity, with each one's dependants under it: a position under its holder."""

from collections.abc import Mapping

from stook.quads.labels import FAMILY, GIVEN, LABELS, PERSONAL_NAMES
from stook.quads.terms import RDF_TYPE, among, is_blank, plain_text
from stook.tables.engine import Engine, text
from stook_services.app.names import NOT_ENGLISH, World

# VIVO seldom types a person as foaf:Person, and its ontology may not be among the sources.
_PERSON_CLASS = (
    "[/#](Person|FacultyMember|EmeritusFaculty|EmeritusProfessor|Librarian|NonAcademic|NonFacultyAcademic"
    "|Postdoc|(Graduate|Undergraduate)?Student)>$"
)
_DEEPEST = 6  # the cells of a long list stand side by side below this


class Arrangement:
    """The entities stand in the order of their labels; with ``losses_first``, after those that would vanish."""

    def __init__(self, compared: str, world: World, *, losses_first: bool = False) -> None:
        engine, self._compared = world.engine, compared
        changed, _ = engine.table(
            f"""SELECT subject, CASE WHEN NOT bool_or(before) THEN 'added' WHEN NOT bool_or(after) THEN 'removed'
                ELSE 'changed' END AS change FROM {compared} GROUP BY subject HAVING bool_or(before <> after)"""
        )
        owners, above, named = _owners(changed, compared, world)
        self.nodes, _ = engine.table(
            f"""SELECT term, parent, coalesce(root, term) AS root, coalesce(depth, 0) AS depth, link,
                coalesce(change, 'same') AS change
            FROM (SELECT subject AS term FROM {changed} UNION SELECT owner FROM {owners})
            LEFT JOIN {_placed(owners, engine)} USING (term) LEFT JOIN {changed} ON subject = term
            LEFT JOIN (SELECT object AS term, min(predicate) AS link FROM {above} GROUP BY ALL) USING (term)"""
        )
        loss = "min(CASE WHEN change <> 'removed' THEN 2 ELSE sign(depth) END)" if losses_first else "0"
        labels = _sort_keys(f"SELECT term FROM {self.nodes} WHERE depth = 0", named, world)
        self._roots, self.count = engine.table(
            f"""SELECT root, row_number() OVER (ORDER BY loss, label NULLS LAST, {is_blank("root")}, root) - 1 AS place
            FROM (SELECT root, {loss} AS loss FROM {self.nodes} GROUP BY root)
            LEFT JOIN {labels} USING (root)"""
        )

    def listed(self, condition: str, most: int | None) -> str:
        """The query for the entities whose ``place`` meets a condition, with at most so many parts, and facts of each.

        Its rows are (place, number, content), and a part has a higher number than its owner.
        """
        return f"""WITH members AS MATERIALIZED (
                SELECT *, row_number() OVER (PARTITION BY root ORDER BY depth, change <> 'removed', term) - 1 AS number,
                    count(*) OVER (PARTITION BY root, parent) AS siblings
                FROM {self.nodes} JOIN (FROM {self._roots} WHERE {condition}) USING (root)),
            shown AS MATERIALIZED (FROM members WHERE {f"number <= {most}" if most else "true"})
            SELECT place, number, json_array(term, parent, change, link, coalesce(parts, 0), coalesce(facts, 0), listed)
                ::VARCHAR AS content FROM shown
            LEFT JOIN (SELECT DISTINCT parent AS term, siblings AS parts FROM members) USING (term)
            LEFT JOIN (SELECT subject AS term, count(*) AS facts,
                    list_sort(list([predicate, object, graph, if(after, '+', '-')]))[:{most or -1}] AS listed
                FROM {self._compared} WHERE before <> after AND subject IN (SELECT term FROM shown)
                GROUP BY subject) USING (term)"""


def _sort_keys(roots: str, named: str, world: World) -> str:
    """The rows (root, label), much as ``Names`` has the labels."""

    def first(predicates: list[str], triples: str) -> str:
        """Each value is given three leading characters that put it in order."""
        order = f"chr(64 + list_position([{', '.join(map(text, predicates))}], predicate))"
        return f"""(SELECT root, lower({plain_text("value")}) AS label FROM (
            SELECT subject AS root, min({order} || rank || ({NOT_ENGLISH})::INT || object)[4:] AS value FROM {triples}
            WHERE {among("predicate", predicates)} AND starts_with(object, '"') GROUP BY subject))"""

    is_root = f"subject IN ({roots})"
    labelled = world.triples(f"{among('predicate', LABELS)} AND {is_root}")
    labels, _ = world.engine.table(f"FROM {first(LABELS, labelled)}")
    rest, _ = world.engine.table(f"FROM {named} WHERE subject NOT IN (SELECT root FROM {labels}) AND {is_root}")
    return f"""(FROM {labels} UNION ALL SELECT root, concat_ws(' ', a.label, b.label)
        FROM {first(GIVEN, rest)} AS a FULL JOIN {first(FAMILY, rest)} AS b USING (root))"""


def _owners(changed: str, compared: str, world: World) -> tuple[str, str, str]:
    """Tables of whom each changed entity belongs to, of what refers to it, and of people's names.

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
    personal = f"""({among("predicate", PERSONAL_NAMES)}
        OR predicate = {text(RDF_TYPE)} AND regexp_matches(object, {text(_PERSON_CLASS)}))"""
    candidates = f"subject IN (SELECT other FROM {near} UNION ALL SELECT subject FROM {changed})"
    named, _ = engine.table(f"FROM {world.triples(f'{personal} AND {candidates}')}")
    people, _ = engine.table(f"SELECT DISTINCT subject FROM {named} WHERE NOT {is_blank('subject')}")
    owners, _ = engine.table(
        f"""SELECT entity, arg_min(owner, choice) AS owner FROM (
            SELECT entity, min(other) AS owner, distance AS choice FROM {near} WHERE other IN (FROM {people})
                AND NOT {is_blank("entity")} GROUP BY entity, distance HAVING count(DISTINCT other) = 1
            UNION ALL SELECT object, min(subject), 3 FROM {nameless} SEMI JOIN {changed} USING (subject)
                GROUP BY object HAVING count(DISTINCT subject) = 1 OR {is_blank("object")})
        WHERE entity NOT IN (FROM {people}) GROUP BY entity"""
    )
    return owners, above, named


def _placed(owners: str, engine: Engine) -> str:
    """The rows (term, parent, root, depth) of the parts. Only chains of owners are followed one by one."""
    in_chain = f"(owner IN (SELECT entity FROM {owners}) OR entity IN (SELECT owner FROM {owners}))"
    chains = _forest(dict(engine.rows(f"FROM {owners} WHERE {in_chain}")))
    return f"""(SELECT entity AS term, owner AS parent, owner AS root, 1 AS depth FROM {owners} WHERE NOT {in_chain}
        UNION ALL SELECT cells[1], cells[2], cells[3], cells[4]::INT
        FROM {engine.lists([term, *place] for term, place in chains.items())})"""


def _forest(owners: Mapping[str, str]) -> dict[str, tuple[str | None, str, int]]:
    """Under what each entity stands, under which root, and how deep. A cycle is cut where it is met."""
    placed: dict[str, tuple[str | None, str, int]] = {}
    for start in sorted(owners):
        chain: dict[str, None] = {}
        term: str | None = start
        while term is not None and term not in placed and term not in chain:
            chain[term] = None
            term = owners.get(term)
        parent = term if term in placed else None
        for term in reversed(chain):
            if parent is None:
                placed[term] = None, term, 0
            else:
                _, root, depth = placed[parent]
                placed[term] = (parent, root, depth + 1) if depth < _DEEPEST else placed[parent]
            parent = term
    return placed
