"""The ledgers of matching, as tables that the same SQL can read: from the record, or from an index."""

from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from stook.artifacts.store import key_of
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.triples import Triples
from stook.runs.site import Site
from stook.tables.engine import Engine, text, union_all
from stook_services.app import entity_names
from stook_services.app.indexes.cache import Derived
from stook_services.app.indexes.following import Commit
from stook_services.app.indexes.index import Index
from stook_services.matcher import ledger
from stook_services.matcher.ledger import EDITS, LINKS, MINTED, minted_name, no_rows

BEST = "max(score) OVER (PARTITION BY source, entity)"
LIKELIEST_FIRST = "best DESC, source, entity, score DESC, known"
"""The entities with the best candidates come first, each with all of its own. A decision moves none."""

# Each table's columns, and what it is looked up by.
_TABLES = {
    "listed": (
        "source, entity, known, linked, score, evidence, list, place, own_place",
        ["entity", "known", "list, place", "list, source, own_place"],
    ),
    "minted": ("ending, entity", ["ending"]),
    "published_as": ("entity, name", ["entity"]),
    "renames": ("old, new", ["old"]),
    "folded": ("node, s", ["node", "s"]),
    "known": ("known", ["known"]),
}


class ScannedLedgers:
    def __init__(self, commit: Commit, engine: Engine) -> None:
        self.db = engine
        self._commit, self._states, self._artifacts = commit, commit.states.values(), commit.site.artifacts

    def engine(self) -> AbstractContextManager[Engine]:
        return nullcontext(self.db)

    @cached_property
    def pairs(self) -> str:
        """The rows of every ledger of links, with their ``source``."""
        found = [
            f"SELECT {text(name)} AS source, * FROM {ledger.rows_of(rule.links, LINKS, self._artifacts)}"
            for name, state in self._commit.states.items()
            for rule in state.matching.rules
        ]
        return f"({union_all(found or [f'SELECT NULL::VARCHAR AS source, * FROM {no_rows(LINKS)}'])})"

    @cached_property
    def numbered(self) -> str:
        """Those, each with its ``list``, its ``place`` in that, and its ``own_place`` among those of its source."""
        return self.db.table(
            f"""SELECT *, row_number() OVER (PARTITION BY list ORDER BY {LIKELIEST_FIRST}) - 1 AS place,
                row_number() OVER (PARTITION BY list, source ORDER BY {LIKELIEST_FIRST}) - 1 AS own_place
            FROM (SELECT source, entity, known, linked, score, evidence, {BEST} AS best,
                CASE WHEN linked THEN 'link' WHEN NOT bool_or(linked) OVER (PARTITION BY source, entity) THEN 'review'
                    END AS list FROM {self.pairs})"""
        )[0]

    @property
    def links(self) -> str:
        return _with_json(self.pairs)

    @property
    def listed(self) -> str:
        return _with_json(self.numbered)

    @property
    def minted(self) -> str:
        """The entities that were minted an IRI, with the ``ending`` of its term."""
        rows = self._rows((each.matching.minted for each in self._states), MINTED)
        return f"(SELECT {minted_name('entity')} || '>' AS ending, entity FROM {rows})"

    @property
    def published_as(self) -> str:
        rows = self._rows((each.matching.edits for each in self._states), EDITS)
        return f"(SELECT entity, s AS name FROM {rows} WHERE edit = 'rename' AND {ledger.is_minted('s')})"

    @property
    def renames(self) -> str:
        return ledger.renames(self._rows((each.matching.edits for each in self._states), EDITS))

    @property
    def folded(self) -> str:
        """The nodes that steps have folded, and into what."""
        return self._rows((phase.edits for each in self._states for phase in each.matching.phases), EDITS)

    @property
    def known(self) -> str:
        rules = (rule for state in self._states for rule in state.matching.rules)
        known = [no_rows(MINTED), *(ledger.known_of(rule, self._artifacts) for rule in rules)]
        return f"({union_all(f'SELECT entity AS known FROM {each}' for each in known)})"

    def labels(self, terms: Collection[str]) -> dict[str, str]:
        return dict(self.db.rows(self.labelled(f"(SELECT value AS entity FROM {self.db.strings(terms)})")))

    def labelled(self, entities: str) -> str:
        """The query for their labels."""
        names, _ = entity_names.names(entities, Triples(_compared(self._commit), self.db, self._artifacts))
        return f"SELECT entity, {entity_names.PREFERRED} FROM {names} GROUP BY entity"

    def _rows(self, ledgers: Iterable[pb.Ledger], columns: dict[str, str]) -> str:
        rows = [ledger.rows_of(each, columns, self._artifacts) for each in ledgers if each.HasField("base")]
        return f"({union_all(f'FROM {each}' for each in rows or [no_rows(columns)])})"


class IndexedLedgers:
    links = listed = "listed"
    minted, published_as, renames, folded, known = "minted", "published_as", "renames", "folded", "known"

    def __init__(self, index: Index, site: Site) -> None:
        self.db = index
        self.engine = site.engine

    def labels(self, terms: Collection[str]) -> dict[str, str]:
        return dict(self.db.rows(f"SELECT * FROM labels WHERE entity IN (SELECT value FROM {self.db.strings(terms)})"))


class LinksIndex(Derived):
    name = "links"

    def __init__(self, commit: Commit) -> None:
        self._commit = commit
        matchings = {name: each.matching for name, each in commit.states.items() if each.matching.ByteSize()}
        parts = [*matchings.values(), *_compared(commit)]
        self.stamp = key_of(*matchings, *(each.SerializeToString(deterministic=True) for each in parts))

    def refresh(self) -> None:
        LinksIndex.__init__(self, Commit(self._commit.site))

    def build(self, index: Index, engine: Engine) -> None:
        ledgers = ScannedLedgers(self._commit, engine)
        for name, (columns, keys) in _TABLES.items():
            index.rows(f"CREATE TABLE {name} ({columns})")
            index.fill(name, f"SELECT {columns} FROM {getattr(ledgers, name)}", engine)
            for number, key in enumerate(keys):
                index.rows(f"CREATE INDEX {name}_{number} ON {name} ({key})")
        index.create("labels (entity TEXT PRIMARY KEY, label TEXT)")
        entities, count = engine.table(f"SELECT entity FROM {ledgers.pairs} UNION SELECT known FROM {ledgers.pairs}")
        if count:
            index.fill("labels", f"{ledgers.labelled(entities)} ORDER BY entity", engine)


def _with_json(pairs: str) -> str:
    return f"(SELECT * REPLACE (to_json(evidence)::VARCHAR AS evidence) FROM {pairs})"


def _compared(commit: Commit) -> list[pb.Layer]:
    """What the rules read. Once it is linked, an incoming entity has no name of its own in the published quads."""
    matching = [state for state in commit.states.values() if state.matching.rules]
    others = {name for state in matching for name in state.matching.pinned.sources}
    return [state.unlinked for state in matching] + [each for name, each in commit.layers.items() if name in others]
