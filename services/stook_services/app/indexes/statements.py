"""What is said of a term and what points at it, each with its origin: read from the record, or from an index."""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from stook.artifacts.store import key_of
from stook.quads import layer
from stook.quads.terms import NO_ROWS, QUAD, among
from stook.quads.triples import Triples
from stook.tables.engine import Engine, parquet, text, union_all
from stook.versions.log import Entry
from stook_services.app.indexes.following import Commit, Following
from stook_services.app.indexes.index import BATCH, Index, slices
from stook_services.app.names import NAMING, Named, World

MOST_DOCUMENTS = 100
_PART = 50  # statements of one subject that are stored together
_ORDER = f"NOT {among('predicate', NAMING)}, source, graph, predicate, object"
_SAID = "source, graph, predicate, object, documents, asserters, version"


class Statement(NamedTuple):
    subject: str
    source: str
    graph: str
    predicate: str
    object: str
    documents: list[str]
    asserters: int  # the number of documents, listed or not
    version: int  # since which it has stood; negative if it is older than that, the first that is kept


Page = tuple[list[Statement], int]
"""With the number of statements on all pages."""


class Scanned:
    """Each call reads the whole record."""

    def __init__(self, commit: Commit, engine: Engine) -> None:
        self._commit, self._engine = commit, engine

    def about(self, term: str, limit: int | None, offset: int) -> tuple[Page, Page]:
        """Its statements, and the references to it."""
        engine, about = self._engine, f"(subject = {text(term)} OR object = {text(term)})"
        present, count = engine.table(_asserted(self._commit, about, MOST_DOCUMENTS if limit else None))
        if not count:
            return ([], 0), ([], 0)
        is_own, order = f"subject = {text(term)}", f"ORDER BY subject, {_ORDER}"
        [own] = engine.row(f"SELECT count(*) FROM {present} WHERE {is_own}")
        window = f"{order} LIMIT {min(limit or count, count)} OFFSET {min(offset, count)}"
        pages = union_all(f"FROM {present} WHERE {side} {window}" for side in (is_own, f"NOT {is_own}"))
        traced = _traced(f"({pages})", _additions(self._history, about), self._history)
        found = [Statement(*row) for row in engine.rows(f"SELECT subject, {_SAID} FROM {traced} {order}")]
        return (
            ([each for each in found if each.subject == term], own),
            ([each for each in found if each.subject != term], count - own),
        )

    def naming(self, terms: Collection[str], without: str = "") -> Iterable[Named]:
        layers = [each for name, each in self._commit.layers.items() if name != without and each.files]
        rows = [layer.rows_of(each.files, self._commit.site.artifacts) for each in layers]
        return World(rows, self._engine).naming(terms) if rows else []

    def origin(self, source: str, version: int) -> tuple[int, datetime]:
        """A version's run and time."""
        entry = self._entries[source, version]
        return entry.run, entry.committed

    def removal(self, term: str) -> tuple[str, int] | None:
        """The last version that removed a statement of the term."""
        found = self._engine.rows(_removals(self._history, f"subject = {text(term)}"))
        return found[0][1:] if found else None

    @cached_property
    def _entries(self) -> dict[tuple[str, int], Entry]:
        return {(each.source, each.number): each for each in self._commit.entries()}

    @cached_property
    def _history(self) -> "_History":
        return _History.of(list(self._entries.values()), self._commit, self._engine)


class Indexed:
    """As ``Scanned``, but with no more than ``MOST_DOCUMENTS`` for a statement."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._parts: dict[tuple[str, int], list[Statement]] = {}
        self._origins: dict[tuple[str, int], tuple[int, datetime]] = {}

    def about(self, term: str, limit: int | None, offset: int) -> tuple[Page, Page]:
        rows = self._index.rows
        [[last]] = rows("SELECT max(part) FROM statements WHERE subject = ?", [term])
        own = 0 if last is None else last * _PART + len(self._part(term, last))
        [[others]] = rows("SELECT coalesce(max(count), 0) FROM referred WHERE object = ?", [term])
        page = range(others)[offset:][:limit]
        skipped, way = min((page.start, "ASC"), (others - page.stop, "DESC"))  # from the nearer end
        pointing = f"SELECT subject, place FROM pointers WHERE object = ? ORDER BY subject {way}, place {way}"
        references = sorted(rows(f"{pointing} LIMIT ? OFFSET ?", [term, len(page), skipped]))
        return (
            ([self._at(term, place) for place in range(own)[offset:][:limit]], own),
            ([self._at(*each) for each in references], others),
        )

    def naming(self, terms: Collection[str], without: str = "") -> Iterable[Named]:
        """The statements that name a subject are its first."""
        for term in terms:
            number = 0
            while part := self._part(term, number):
                for each in part:
                    if each.predicate in NAMING and each.source != without:
                        yield term, each.predicate, each.object, each.source
                if len(part) < _PART or part[-1].predicate not in NAMING:
                    break
                number += 1

    def origin(self, source: str, version: int) -> tuple[int, datetime]:
        if (source, version) not in self._origins:
            query = "SELECT run, committed FROM versions WHERE source = ? AND number = ?"
            [[run, committed]] = self._index.rows(query, [source, version])
            self._origins[source, version] = run, datetime.fromisoformat(committed)
        return self._origins[source, version]

    def removal(self, term: str) -> tuple[str, int] | None:
        return next(iter(self._index.rows("SELECT source, number FROM removals WHERE subject = ?", [term])), None)

    def _at(self, subject: str, place: int) -> Statement:
        return self._part(subject, place // _PART)[place % _PART]

    def _part(self, subject: str, number: int) -> list[Statement]:
        if (subject, number) not in self._parts:
            found = self._index.rows("SELECT content FROM statements WHERE subject = ? AND part = ?", [subject, number])
            said = json.loads(self._index.unpacked(found[0][0])) if found else []
            self._parts[subject, number] = [Statement(subject, *each) for each in said]
        return self._parts[subject, number]


class StatementsIndex(Following):
    """Origins come from the log, so it follows that too."""

    name = "statements"

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.stamp = key_of(self.stamp, commit.head, commit.dropped)

    def update(self, index: Index, engine: Engine) -> bool:
        """Not from another log, as after a restore or gc."""
        known = self.commit.entries(index.noted("sequence"))[:1]
        return key_of(*known, self.commit.dropped) == index.noted("head") and super().update(index, engine)

    def create(self, index: Index) -> None:
        index.create(
            "statements (subject TEXT, part INT, content BLOB, PRIMARY KEY (subject, part))",
            "pointers (object TEXT, subject TEXT, place INT, PRIMARY KEY (object, subject, place))",
            "referred (object TEXT PRIMARY KEY, count INT)",
            "removals (subject TEXT PRIMARY KEY, source TEXT, number INT)",
            "versions (source TEXT, number INT, run INT, committed TEXT, PRIMARY KEY (source, number))",
        )

    def replace(self, index: Index, engine: Engine, changes: list[Triples] | None) -> None:
        head, entries = self.commit.head, self.commit.entries((index.noted("sequence") or 0) + 1)
        index.note("head", key_of(head, self.commit.dropped))
        index.note("sequence", head.sequence if head else 0)
        index.db.executemany(
            "INSERT INTO versions VALUES (?, ?, ?, ?)",
            [(each.source, each.number, each.run, each.committed.isoformat()) for each in entries],
        )
        history = _History.of(entries, self.commit, engine)
        index.fill("removals", _removals(history, "true"), engine)
        wanted, additions, size = "true", _additions(history, "true"), self.commit.size
        if changes is not None:
            # A quad that was removed and added again is in no change of the layers, but has another origin.
            changed = [history.changes, *(each.change for each in changes)]
            touched, _ = engine.table(" UNION ".join(f"SELECT DISTINCT subject FROM {each}" for each in changed))
            earlier, size = _take_out(touched, index, engine)
            wanted, size = f"subject IN (FROM {touched})", size + sum(each.added for each in entries)
            additions = f"{additions} UNION ALL SELECT source, {QUAD}, version FROM {earlier}"
        for share in slices(size, "subject", engine):
            with engine.scope():
                asserted = f"({_asserted(self.commit, f'{wanted} AND {share}', MOST_DOCUMENTS)})"
                placed, _ = engine.table(
                    f"""SELECT subject, object, json_array({_SAID}) AS said,
                        row_number() OVER (PARTITION BY subject ORDER BY {_ORDER}) - 1 AS place
                    FROM {_traced(asserted, f"FROM ({additions}) WHERE {share}", history)}"""
                )
                parts = f"""SELECT subject, place // {_PART} AS part,
                    '[' || string_agg(said, ',' ORDER BY place) || ']' AS content FROM {placed} GROUP BY ALL"""
                index.fill_packed("statements", parts, engine)
                _point(placed, index, engine, 1)


class _History(NamedTuple):
    versions: str  # a table (sequence, source, version, filename, first): from its first on, a source has no gap
    changes: str  # the rows of their change sets, with those columns

    @staticmethod
    def of(entries: Sequence[Entry], commit: Commit, engine: Engine) -> "_History":
        paths = {each.change_set: commit.site.artifacts.path(each.change_set) for each in entries if each.change_set}
        kept = {(each.source, each.number) for each in entries}
        firsts = {each.source: each.number for each in entries if (each.source, each.number - 1) not in kept}
        listed = [
            (each.sequence, each.source, each.number, str(paths.get(each.change_set)), firsts[each.source])
            for each in entries
        ]
        versions = f"""(SELECT cells[1]::BIGINT AS sequence, cells[2] AS source, cells[3]::INT AS version,
            cells[4] AS filename, cells[5]::INT AS first FROM {engine.lists(listed)})"""
        rows = (
            f"SELECT *, filename FROM {parquet(paths.values())}"
            if paths
            else f"SELECT *, '' AS filename FROM {NO_ROWS}"
        )
        return _History(versions, f"(FROM ({rows}) JOIN {versions} USING (filename))")


def _asserted(commit: Commit, condition: str, most: int | None) -> str:
    """Each source's quads that meet a condition, with their documents."""
    rows = [(name, layer.rows_of(each.files, commit.site.artifacts)) for name, each in commit.layers.items()]
    return union_all(
        f"""SELECT {text(name)} AS source, {QUAD}, list_sort(list(document))[:{most or -1}] AS documents,
            count(*) AS asserters FROM {layer.summed(f"(FROM {each} WHERE {condition})")} GROUP BY {QUAD}"""
        for name, each in rows or [("", NO_ROWS)]
    )


def _additions(history: _History, condition: str) -> str:
    return f"SELECT source, {QUAD}, version FROM {history.changes} WHERE n > 0 AND version >= first AND {condition}"


def _traced(asserted: str, additions: str, history: _History) -> str:
    """With the last version that added each. A first version has no change set."""
    return f"""(SELECT * EXCLUDE (added, first), coalesce(added, if(first = 1, 1, -first)) AS version FROM {asserted}
        LEFT JOIN (SELECT source, {QUAD}, max(version) AS added FROM ({additions}) GROUP BY ALL) USING (source, {QUAD})
        LEFT JOIN (SELECT DISTINCT source, first FROM {history.versions}) USING (source))"""


def _removals(history: _History, condition: str) -> str:
    return f"""SELECT subject, arg_max(source, sequence), arg_max(version, sequence) FROM {history.changes}
        WHERE n < 0 AND {condition} GROUP BY subject ORDER BY subject"""


def _take_out(touched: str, index: Index, engine: Engine) -> tuple[str, int]:
    """Remove these subjects from the index, and return what it had of them as a table."""
    tables = [engine.lists([])]
    for batch in engine.batches(f"FROM {touched} ORDER BY subject", BATCH):
        theirs = f"FROM statements WHERE subject IN (SELECT value FROM {index.strings(each for [each] in batch)})"
        parts = index.rows(f"SELECT * {theirs}")
        tables.append(engine.lists((subject, part, index.unpacked(content)) for subject, part, content in parts))
        index.rows(f"DELETE {theirs}")
    earlier, count = engine.table(
        f"""SELECT subject, part * {_PART} + place - 1 AS place, e[1] AS source, e[2] AS graph, e[3] AS predicate,
            e[4] AS object, e[7]::INT AS version
        FROM (SELECT subject, part, unnest(said) AS e, generate_subscripts(said, 1) AS place
            FROM (SELECT cells[1] AS subject, cells[2]::INT AS part, cells[3]::JSON::VARCHAR[][] AS said
                FROM ({union_all(f"FROM {each}" for each in tables)})))"""
    )
    for table in tables:
        engine.drop(table)
    _point(earlier, index, engine, -1)
    return earlier, count


def _point(placed: str, index: Index, engine: Engine, sign: int) -> None:
    """Add, or take out, the references among these statements."""
    pointing = f"""FROM {placed} WHERE NOT starts_with(object, '"') AND object <> subject"""
    change = "INSERT INTO pointers VALUES" if sign > 0 else "DELETE FROM pointers WHERE (object, subject, place) ="
    index.apply(f"{change} (?, ?, ?)", f"SELECT object, subject, place {pointing} ORDER BY ALL", engine)
    counts = f"SELECT object, {sign} * count(*) {pointing} GROUP BY object ORDER BY object"
    index.apply("INSERT INTO referred VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2", counts, engine)
    if sign < 0:
        index.apply("DELETE FROM referred WHERE object = ? AND count = 0", f"SELECT DISTINCT object {pointing}", engine)
