"""Works out what links and minted IRIs do to the quads, as rows (entity, node, edit, s, p, o).

- rename: the node becomes s.
- drop: the node loses its statements: all, or those with the predicate p, or that with p and o.
- add: s, p and o are a statement, made wherever the node's type is stated.
- watch: nothing, but as with the others, the entity's edits may change with whatever mentions the node.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stook.project.prefixes import PREFIXES, terms_of
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.labels import LABELS, PERSONAL_NAMES
from stook.quads.terms import RDF_TYPE, is_iri
from stook.quads.triples import Triples, among
from stook.tables.engine import text, union_all
from stook_services.matcher import ledger
from stook_services.matcher.ledger import EDITS, PAIRS, SAME_AS, followed, is_minted, minted_name, no_rows
from stook_services.matcher.world import World

_HAS_CARD, _CARD_OF, _HAS_NAME = terms_of("obo:ARG_2000028 obo:ARG_2000029 vcard:hasName")
_NAMING = [*LABELS, *PERSONAL_NAMES, _HAS_CARD, _HAS_NAME]
_NAMED = f"if(predicate = {text(_CARD_OF)}, object, subject)"
_CARD_PARTS = terms_of(
    "vcard:hasName vcard:hasEmail vcard:hasTelephone vcard:hasTitle vcard:hasURL vcard:hasAddress vcard:hasPhoto "
    "vcard:hasOrganizationName vcard:hasOrganizationalUnit"
)


@dataclass
class Editor:
    world: World
    rules: Sequence[tuple[pb.Rule, pb.RuleState]]
    namespace: str | None  # SQL for where a subject is minted an IRI
    minted: str  # the entities that have been
    already_known: Callable[[str], str]  # those among some entities that keep their IRI

    def affected(self, relinked: str, edits: str) -> str:
        """A table of the entities whose edits may have changed."""
        change = self.world.own.change
        nodes = f"SELECT subject FROM {change} UNION ALL SELECT object FROM {change}"
        parts = [f"FROM {relinked}", f"SELECT entity FROM {edits} WHERE node IN ({nodes})"]
        parts += [f"SELECT subject FROM {change}"] * bool(self.namespace)
        for rule, state in self.rules:
            if _known_wins(rule) and not (graph := self.world.known(rule)).is_same:
                links = ledger.linked_by(state, self.world.artifacts)
                renamed = _namings(f"(FROM {graph.unsummed_change})")
                parts.append(f"SELECT entity FROM {links} WHERE known IN (SELECT entity FROM {renamed})")
        return self.world.engine.table(f"SELECT DISTINCT * FROM ({union_all(parts)})")[0]

    def edits(self, entities: str | None) -> tuple[str, str]:
        """For these entities, or for all: a table of their edits, and a relation of those newly minted an IRI."""
        engine = self.world.engine
        chosen = f"IN (FROM {entities})" if entities else "IS NOT NULL"
        links = [
            engine.table(f"FROM {ledger.linked_by(state, self.world.artifacts)} WHERE entity {chosen}")[0]
            if rule.renames or rule.link
            else ""
            for rule, state in self.rules
        ]
        renames = no_rows(PAIRS)
        for (rule, _), found in zip(self.rules, links, strict=True):
            if rule.renames:
                renames = f"(FROM {followed(renames, found)} UNION ALL FROM {found})"
        parts, unseen = [f"FROM {no_rows(EDITS)}"], no_rows(ledger.MINTED)
        if self.namespace:
            mintable, _ = engine.table(f"FROM {self._mintable(chosen)}")
            mints, _ = engine.table(f"FROM {mintable} ANTI JOIN {renames} USING (entity)")
            unseen = f"(SELECT entity FROM {mints} ANTI JOIN {self.minted} USING (entity))"
            once_minted = f"(SELECT entity, known AS old FROM {mintable} SEMI JOIN {self.minted} USING (entity))"
            former = f"{followed(renames, mints)} JOIN {once_minted} USING (entity)"
            parts += [_added(ends[0], SAME_AS, ends[1], former) for ends in (("known", "old"), ("old", "known"))]
            renames = f"(FROM {followed(renames, mints)} UNION ALL FROM {mints})"
        renames, _ = engine.table(f"FROM {renames}")
        parts.append(f"SELECT entity, entity, 'rename', known, NULL, NULL FROM {renames}")
        for (rule, _), found in zip(self.rules, links, strict=True):
            if _known_wins(rule):
                parts += self._drops(found, self.world.known(rule))
            elif rule.link:
                named = f"""(SELECT l.entity, l.known, coalesce(r.known, l.entity) AS name
                    FROM {found if rule.against else followed(found, renames)} AS l
                    LEFT JOIN {renames} AS r USING (entity))"""
                for predicate, ends in zip(rule.link, (("known", "name"), ("name", "known")), strict=False):
                    parts.append(_added(ends[0], predicate, ends[1], named))
        return engine.table(union_all(parts))[0], unseen

    def count_lost(self, old: str, new: str) -> tuple[int, int]:
        """How many minted IRIs the old edits used, and how many of them the new ones drop while their entity stays."""
        used, kept = (f"(SELECT DISTINCT entity, s FROM {each} WHERE {is_minted('s')})" for each in (old, new))
        staying = f"SELECT subject FROM {self.world.own.where(f'subject IN (SELECT entity FROM {used})')}"
        is_lost = f"s NOT IN (SELECT s FROM {kept}) AND entity IN ({staying})"
        total, lost = self.world.engine.row(f"SELECT count(*), count(*) FILTER ({is_lost}) FROM {used}")
        return total, lost

    def _mintable(self, chosen: str) -> str:
        is_typed = f"predicate = {text(RDF_TYPE)} AND {among('object', {c for _, s in self.rules for c in s.classes})}"
        subjects = f"""SELECT subject AS entity, subject[2:-2] AS iri,
            sum(n) FILTER ({is_typed}) > 0 IS TRUE AS selected
            FROM {self.world.own.rows} WHERE subject {chosen} AND {is_iri("subject")}
            GROUP BY subject HAVING sum(n) > 0"""
        minted = f"'<' || {self.namespace} || {minted_name('entity')} || '>'"
        chosen, _ = self.world.engine.table(
            f"SELECT entity, {minted} AS known FROM ({subjects}) WHERE known IS NOT NULL"
        )
        return f"(FROM {chosen} ANTI JOIN {self.already_known(f'(SELECT entity FROM {chosen})')} USING (entity))"

    def _drops(self, links: str, known: Triples) -> list[str]:
        """What names an entity gives way to the known one's. A card's nodes go with it, unless another uses them."""
        engine, own = self.world.engine, self.world.own
        targets = f"IN (SELECT known FROM {links})"
        named = known.where(f"{among('predicate', [*_NAMING, _CARD_OF])} AND {_NAMED} {targets}")
        beaten, _ = engine.table(
            f"SELECT DISTINCT l.entity, predicate FROM {links} AS l JOIN {_namings(named)} AS k ON k.entity = l.known"
        )
        parts = [f"SELECT entity, entity, 'drop', NULL, predicate, NULL FROM {beaten}"]
        holders, count = engine.table(f"FROM {beaten} WHERE {among('predicate', [_HAS_CARD, _HAS_NAME])}")
        if not count:
            return parts
        held = own.where(
            f"""{among("predicate", [_HAS_CARD, _HAS_NAME, _CARD_OF])}
            AND {_NAMED} IN (SELECT entity FROM {holders})"""
        )
        cards, _ = engine.table(
            f"""SELECT DISTINCT entity, entity AS parent, node FROM {_namings(held)}
            SEMI JOIN {holders} USING (entity, predicate)"""
        )
        for is_card in (True, False):
            # What is said of the nodes, and what points at them, in one pass.
            nodes = f"IN (SELECT node FROM {cards})"
            about, _ = engine.table(f"FROM {own.where(f'subject {nodes} OR object {nodes}')}")
            vcard = text(f"<{PREFIXES['vcard']}")
            is_vcard = f"starts_with(predicate, {vcard}) OR starts_with(object, {vcard})"
            owned, _ = engine.table(
                f"""FROM {cards} AS c ANTI JOIN {about} AS a ON a.object = c.node AND a.subject <> c.parent
                WHERE {is_card} OR node IN (SELECT subject FROM {about} WHERE {is_vcard})"""
            )
            for_shared = f"'drop', NULL, {text(_CARD_OF)}, entity" if is_card else "'watch', NULL, NULL, NULL"
            parts.append(f"SELECT entity, node, 'drop', NULL, NULL, NULL FROM {owned}")
            parts.append(f"SELECT entity, node, {for_shared} FROM {cards} ANTI JOIN {owned} USING (entity, node)")
            if is_card:
                cards, _ = engine.table(
                    f"""SELECT entity, node AS parent, object AS node FROM {owned} JOIN {about} ON subject = node
                    WHERE {among("predicate", _CARD_PARTS)} AND NOT starts_with(object, '"')"""
                )
        return parts


def _known_wins(rule: pb.Rule) -> bool:
    return rule.renames and not rule.keeps_both


def _namings(triples: str) -> str:
    """The rows (entity, predicate, node) by which entities are named. A card may point at its owner instead."""
    back = f"predicate = {text(_CARD_OF)}"
    return f"""(SELECT {_NAMED} AS entity, if({back}, {text(_HAS_CARD)}, predicate) AS predicate,
        if({back}, subject, object) AS node FROM (FROM {triples} WHERE {among("predicate", [*_NAMING, _CARD_OF])}))"""


def _added(subject: str, predicate: str, value: str, rows: str) -> str:
    return f"SELECT entity, entity, 'add', {subject}, {text(predicate)}, {value} FROM {rows}"
