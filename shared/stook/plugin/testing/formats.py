"""The promises of a format."""

import gzip
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyoxigraph as ox

from stook.errors import InputError
from stook.plugin.base import Format, Listing
from stook.plugin.blame import origin_of
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed
from stook.plugin.outcomes import BadValue, QuadQuery, Quads, Retract, Skip
from stook.plugin.testing.bench import Bench, ContractError, Files, Settings, as_bytes, bench, statements
from stook.plugin.written import checked
from stook.quads.spool import Spool

_CONFINE = "Raise InputError in split or parse, or yield Failed for that document alone."


@dataclass
class Transformed:
    """What a format has made of some files."""

    statements: list[tuple[str, str]] = field(default_factory=list)  # each with its document's key
    failed: dict[str, str] = field(default_factory=dict)
    bad_values: list[str] = field(default_factory=list)

    @property
    def quads(self) -> list[str]:
        """Sorted lines of N-Quads."""
        return sorted({line for _, line in self.statements})


def transform(plugin: Format, files: Files, ctx: Context) -> Transformed:
    """Split and transform the content under each name."""
    documents, failed = _split(plugin, files, ctx)
    made = _transform(plugin, documents, ctx)
    made.failed |= failed
    return made


def _split(plugin: Format, files: Files, ctx: Context) -> tuple[list[Document], dict[str, str]]:
    pieces: list[Document | Deleted] = []
    failed = {}
    for name, content in files.items():
        try:
            pieces += plugin.split(Document(name, as_bytes(content), named=True), ctx)
        except InputError as error:
            failed[name] = error.message
    if not failed:
        pieces += plugin.merged(Listing(complete=True), ctx)
    if not all(isinstance(each, Document | Deleted) for each in pieces):
        raise ContractError(f"The {origin_of(plugin)} must yield only Document or Deleted from split.")
    return [each for each in {piece.key: piece for piece in pieces}.values() if isinstance(each, Document)], failed


def _transform(plugin: Format, documents: Sequence[Document], ctx: Context) -> Transformed:
    made, spool, origin = Transformed(), Spool(ctx.engine, ctx.graph), origin_of(plugin)
    given = {document.key for document in documents}
    unanswered, queries = set(given), []
    for outcome in plugin.transform(documents, ctx):
        match outcome:
            case QuadQuery():
                queries.append(f"({checked(outcome.sql, origin, ctx.engine)})")
                unanswered.clear()
                continue
            case Quads():
                with outcome.nquads:
                    spool.add(outcome.key, outcome.nquads, outcome.graph)
            case Failed():
                made.failed[outcome.key] = outcome.message
            case BadValue():
                made.bad_values.append(outcome.message)
            case Skip() | Retract():
                pass
            case _:
                raise ContractError(f"The {origin} yields a {type(outcome).__name__}. Yield Quads, Skip or Failed.")
        if outcome.key not in given and not plugin.together:
            raise ContractError(f"The {origin} answers for {outcome.key!r}, which it was not given. Use document.key.")
        unanswered.discard(outcome.key)
    if unanswered and not plugin.together:
        raise ContractError(f"The {origin} yields nothing for {min(unanswered)!r}. Yield Skip or Failed.")
    found = {row for rows in (*queries, spool.rows(ctx.source)) for row in statements(rows, ctx)}
    made.statements = sorted(row for row in found if row[0] not in made.failed)
    return made


def check_format(
    plugin: type[Format] | str,
    samples: Files,
    *,
    bad: Files | None = None,
    options: Settings = None,
    ctx: Context | None = None,
) -> None:
    """``samples`` are sound files by name, best two or more. Each of the ``bad`` ones must be reported."""
    with bench(Format, plugin, options, ctx) as b:

        def run(files: Files, what: str, advice: str = "") -> Transformed:
            with b.trying(what, advice):
                return transform(b.new(), files, b.ctx)

        whole = run(samples, "the samples")
        b.expect(not whole.failed, f"fails on a sample: {whole.failed}")
        b.expect(whole.statements, "makes no quad of the samples, so nothing is tested. Give it others.")
        check_canonical(b, whole.quads)
        b.same(
            whole.statements,
            run(samples, "the samples").statements,
            "gives other quads for the same input. Use no clock, counter or random value; blank nodes are fine.",
        )
        packed = {name: gzip.compress(as_bytes(content)) for name, content in samples.items()}
        advice = "Take the bytes from document.read(), .open() or .file(), not from .content."
        b.same(
            whole.statements,
            run(packed, "compressed samples", advice).statements,
            f"gives other quads for compressed samples. {advice}",
        )
        b.expect(not run({}, "no documents").statements, "gives quads for no documents. Yield them for a document.")
        with b.trying("the samples, one by one"):
            documents, _ = _split(b.new(), samples, b.ctx)
            if not b.plugin.together:
                b.same(
                    whole.statements,
                    sorted(row for each in documents for row in _transform(b.new(), [each], b.ctx).statements),
                    "gives a document other quads alone than in a batch, and Stook passes only the changed ones. "
                    "Keep nothing from one document to the next, or set together = True.",
                )
        for name, content in (bad or {}).items():
            made = run({name: content}, f"the bad sample {name!r}", _CONFINE)
            b.expect(made.failed or made.bad_values, f"takes the bad sample {name!r} without a word. {_CONFINE}")
        _check_damage(b, samples, documents, whole, bad or {})


def _check_damage(b: Bench[Format], samples: Files, documents: list[Document], whole: Transformed, bad: Files) -> None:
    name, content = next((name, as_bytes(content)) for name, content in samples.items())
    damaged = {
        "an empty file": b"",
        "a file that is cut off": content[: len(content) // 2],
        "junk": b"\xff\0<{[\x80" * 9,
    }
    cases = [(what, name, each) for what, each in damaged.items()]
    for what, name, each in [*cases, *((f"the bad sample {name!r}", name, each) for name, each in bad.items())]:
        with b.trying(what, _CONFINE):
            if b.plugin.together:  # they fail as one
                transform(b.new(), {**samples, name: each}, b.ctx)
                continue
            pieces, _ = _split(b.new(), {name: each}, b.ctx)
            for piece in pieces:
                piece.key = f"damaged/{piece.key}"
            made = _transform(b.new(), [*pieces, *documents], b.ctx)
        b.same(
            whole.statements,
            [row for row in made.statements if not row[0].startswith("damaged/")],
            f"lets {what} harm the other documents of its batch. {_CONFINE}",
        )


def check_canonical(b: Bench[Any], lines: Sequence[str]) -> None:
    """Stook compares terms as text, so one term must have one spelling."""
    written = ox.serialize(ox.parse("\n".join(lines), ox.RdfFormat.N_QUADS), format=ox.RdfFormat.N_QUADS) or b""
    b.same(
        list(lines),
        written.decode().split("\n")[:-1],
        "writes terms that are not canonical N-Triples. Make literals with stook.plugin.terms.quoted, "
        "without xsd:string, and write language tags in lower case.",
    )
