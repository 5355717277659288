"""Runs a format over documents, and sorts what it yields."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from stook.errors import InputError
from stook.plugin.base import Format, Step, Unverified
from stook.plugin.blame import origin_of
from stook.plugin.context import Context
from stook.plugin.documents import Document, Failed
from stook.plugin.outcomes import BadValue, QuadQuery, Quads, Retract, Skip
from stook.plugin.written import checked
from stook.proto.v1.runs_pb2 import Entry, Problem
from stook.quads import layer
from stook.quads.spool import Spool
from stook.quads.terms import COLUMNS, NO_ROWS
from stook.runs.problems import bad_value, failed_document
from stook.tables.engine import union_all


class Output:
    def __init__(
        self,
        plugin: Format,
        documents: Sequence[Document],
        ctx: Context,
        verifiers: Sequence[Step] = (),
        accepted: Callable[[], str] = lambda: NO_ROWS,
        *,
        by_document: bool = True,
    ) -> None:
        """What the ``verifiers`` refuse has failed. ``accepted`` gives the rows that relative ones add to.

        Without ``by_document``, two documents may give their blank nodes the same labels.
        """
        self.failed: dict[str, Failed] = {}
        self.bad_values: list[BadValue] = []
        self.retracted: set[str] = set()
        self.skipped: set[str] = set()
        self.graphs: dict[str, str | None] = {}  # as the format named them
        self.queries: list[QuadQuery] = []
        self._ctx = ctx
        spool, origin = Spool(ctx.engine, ctx.graph), origin_of(plugin)
        unanswered = {document.key for document in documents}
        for outcome in plugin.transform(documents, ctx) if documents or plugin.together else ():
            match outcome:
                case QuadQuery():
                    self.queries.append(replace(outcome, sql=checked(outcome.sql, origin, ctx.engine)))
                    unanswered.clear()
                    continue
                case Quads():
                    self._spool(spool, outcome)
                    self.graphs[outcome.key] = outcome.graph
                case Failed():
                    self._fail(outcome)
                case BadValue():
                    outcome.message = ctx.secrets.redact(outcome.message)
                    self.bad_values.append(outcome)
                case Retract():
                    self.retracted.add(outcome.key)
                    self.graphs[outcome.key] = outcome.graph
                case Skip():
                    self.skipped.add(outcome.key)
                    if outcome.reason:
                        ctx.warn(f"{outcome.key}: {outcome.reason}")
                case _:
                    raise origin.breach(f"yielded a {type(outcome).__name__}, which is no outcome.")
            unanswered.discard(outcome.key)
            ctx.progress(len(documents) - len(unanswered), len(documents))
        if unanswered and not plugin.together:  # silence must not be taken for a deletion
            raise origin.breach(f"yielded nothing for {min(unanswered)!r}. It should yield Skip.")
        self.relative = any(query.relative for query in self.queries)
        if (spooled := spool.rows(ctx.source, by_document)) != NO_ROWS:
            self.queries.append(QuadQuery(f"FROM {spooled}"))
        if self.relative and not all(query.relative for query in self.queries):
            raise origin.breach("yielded both relative and whole quads. It must choose one.")
        together = [document.key for document in documents if plugin.together]
        if verifiers and self.queries and not (together and self.failed):
            self._verify(verifiers, together, accepted)
        void = {*self.failed, *(together if self.failed else ())}
        self.bad_values = [bad for bad in self.bad_values if bad.key not in void]
        self.retracted -= void

    def rows(self, *, distinct: bool | None = None) -> str:
        """The quads of the documents that did not fail: all, or those that are, or are not, known distinct."""
        chosen = [query for query in self.queries if distinct in (None, query.distinct)]
        if not chosen:
            return NO_ROWS
        rows = union_all(f"SELECT {COLUMNS}, n::BIGINT AS n FROM ({query.sql})" for query in chosen)
        if self.failed:
            return f"(FROM ({rows}) WHERE document NOT IN (FROM {self._ctx.engine.strings(self.failed)}))"
        return f"({rows})"

    def problems(self, entries: Iterable[Entry] = (), transform_key: str = "") -> list[Problem]:
        stored = {entry.key: entry for entry in entries}
        found = [failed_document(each, stored.get(key), transform_key) for key, each in self.failed.items()]
        seen: Counter[tuple[str, str]] = Counter()
        for bad in self.bad_values:
            seen[bad.key, bad.message] += 1
            found.append(bad_value(bad, seen[bad.key, bad.message]))
        return found

    def _verify(self, verifiers: Sequence[Step], together: list[str], accepted: Callable[[], str]) -> None:
        engine = self._ctx.engine
        made, _ = engine.table(f"FROM {layer.summed(self.rows()) if self.relative else self.rows()}")
        self.queries = [QuadQuery(f"FROM {made}", relative=self.relative)]
        whole = made
        if self.relative:
            whole = f"(SELECT {COLUMNS}, n FROM {accepted()} UNION ALL FROM {made})"
            whole, _ = engine.table(f"FROM {layer.summed(whole)}")
        given = Unverified(f"(SELECT {COLUMNS} FROM {whole})", together, made if self.relative else None)
        for step in verifiers:
            for failed in step.verify(given, self._ctx):
                self._fail(failed)

    def _spool(self, spool: Spool, quads: Quads) -> None:
        try:
            with quads.nquads:
                spool.add(quads.key, quads.nquads, quads.graph)
        except InputError as error:
            self._fail(Failed.of(quads.key, error))

    def _fail(self, failed: Failed) -> None:
        failed.message = self._ctx.secrets.redact(failed.message)
        self.failed.setdefault(failed.key, failed)
