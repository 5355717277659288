"""Answers a format's look-ups from the layers that the run pinned, and notes what each document asked."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from stook.artifacts.store import Artifacts
from stook.errors import PluginError
from stook.plugin.context import Context
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import answers, layer
from stook.quads.terms import COLUMNS, NO_ROWS
from stook.quads.triples import Triples, among
from stook.tables.engine import text, union_all

if TYPE_CHECKING:
    from stook.plugin.context import Term


class Asking:
    def __init__(self, state: pb.RunState, ctx: Context, artifacts: Artifacts) -> None:
        engine = ctx.engine
        ctx.lookup, ctx.pairs = self.lookup, self.pairs
        self.askers: set[str] = set()
        self._keys: dict[str, str] = {}
        self._remembered = state.base.lookups.asked.files
        self._triples = Triples(state.looked_in.sources.values(), engine, artifacts)
        self._engine = engine
        self._artifacts = artifacts
        self._asked: list[str] = []

    def answer(self, keys: Iterable[str]) -> None:
        """From now on, the questions are those of these documents. A mapping gives the message of each piece."""
        self._keys = dict(keys) if isinstance(keys, Mapping) else {key: key for key in keys}

    def lookup(
        self, predicate: str, values: "Mapping[str, Iterable[Term]]", *, inverse: bool = False
    ) -> "dict[Term, list[Term]]":
        import pyoxigraph

        asked = [(key, term) for key, terms in values.items() for term in dict.fromkeys(terms)]
        found: dict[Term, list[Term]] = {term: [] for _, term in asked}
        if not asked:
            return found
        spelled = {str(term): term for term in found}
        wanted = answers.SUBJECTS if inverse else answers.OBJECTS
        table = self._ask(wanted, predicate, [key for key, _ in asked], [str(term) for _, term in asked])
        rows = self._engine.rows(
            f"SELECT subject, unnest(string_split(object, chr(10))) FROM {table} WHERE object > ''"
        )
        rows.sort()
        parsed = pyoxigraph.parse("".join(f"<a:> <a:> {term} .\n" for _, term in rows), pyoxigraph.RdfFormat.N_TRIPLES)
        for (given, _), quad in zip(rows, parsed, strict=True):
            found[spelled[given]].append(quad.object)
        return found

    def pairs(self, predicate: str) -> str:
        self._ask(answers.PAIRS, predicate, list(self._keys), [""] * len(self._keys))
        return f"(SELECT subject, object FROM {self._triples.where(among('predicate', [f'<{predicate}>']))})"

    def rows(self, failed: Collection[str] = ()) -> str:
        """What the documents that did not fail have asked, as the rows of a layer."""
        if not self._asked:
            return NO_ROWS
        return f"""(SELECT DISTINCT {COLUMNS}, 1::BIGINT AS n FROM ({union_all(self._asked)})
            WHERE document NOT IN (FROM {self._engine.strings(failed)}))"""

    def note(self, result: pb.Transformed, replaced: Sequence[str], failed: Collection[str], relative: bool) -> None:
        """Add the change in what is remembered. A relative answer says nothing of the earlier questions."""
        result.has_asked = bool(self.askers)
        for problem in result.problems:
            problem.has_asked = problem.kind == pb.Problem.KIND_DOCUMENT and problem.document in self.askers
        rows = self.rows(failed)
        if replaced and self._remembered:
            old = layer.summed(layer.rows_with(self._remembered, "document", replaced, self._engine, self._artifacts))
            undone = f"(FROM {rows} UNION ALL SELECT {COLUMNS}, -n FROM {old})"
            rows = f"(FROM {rows} EXCEPT FROM {old})" if relative else layer.summed(undone)
        if rows != NO_ROWS:
            result.asked.extend(layer.write(f"FROM {rows}", self._engine, self._artifacts))

    def _ask(self, wanted: str, predicate: str, keys: list[str], terms: list[str]) -> str:
        """A table of the answers."""
        if not isinstance(predicate, str) or predicate.startswith("<"):
            raise PluginError(f"A look-up's predicate is an IRI as plain text, and {predicate!r} is not.")
        if strangers := set(keys) - self._keys.keys():
            raise PluginError(f"A format looked something up for {min(strangers)!r}, which is not a document's key.")
        keys = [self._keys[key] for key in keys]
        self.askers.update(keys)
        questions, count = self._engine.table(
            f"""SELECT unnest(?::VARCHAR[]) AS document, {text(wanted)} AS graph, unnest(?::VARCHAR[]) AS subject,
                {text(f"<{predicate}>")} AS predicate""",
            [keys, terms],
        )
        table, _ = self._engine.table(f"FROM {answers.answered(questions, self._triples) if count else NO_ROWS}")
        self._asked.append(f"SELECT q.*, a.object FROM {questions} AS q JOIN {table} AS a USING (subject)")
        return table
