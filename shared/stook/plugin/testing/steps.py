"""The promises of a step."""

import pyoxigraph as ox

from stook.plugin.base import Step, Unverified
from stook.plugin.context import Context
from stook.plugin.outcomes import Quads
from stook.plugin.testing.bench import Bench, Files, Settings, as_bytes, bench, statements
from stook.plugin.testing.formats import check_canonical
from stook.plugin.written import applied
from stook.project.prefixes import is_iri
from stook.quads.spool import Spool
from stook.quads.terms import COLUMNS
from stook.tables.engine import text

_STEADY = "gives another result for the same quads. Use no clock or random value, and do not rely on the order of rows."
_NO_EFFECT = "does nothing to the samples, so nothing is tested. Give it some that it acts on."


def apply(plugin: Step, documents: Files, ctx: Context) -> list[str]:
    """The sorted lines of N-Quads that a step makes of documents in Turtle, which may use the context's prefixes."""
    quads, within = _quads(documents, ctx), plugin.extent(ctx).where
    made = _applied(plugin, f"FROM {quads} WHERE {within}", ctx)
    return sorted({line for _, line in made + statements(f"{quads} WHERE NOT ({within})", ctx)})


def _quads(documents: Files, ctx: Context) -> str:
    spool, prefixes = Spool(ctx.engine, ctx.graph), "".join(f"PREFIX {a}: <{b}> " for a, b in ctx.prefixes.items())
    for key, turtle in documents.items():
        parsed = ox.parse(prefixes.encode() + as_bytes(turtle), ox.RdfFormat.TRIG, base_iri=ctx.base)
        with Quads(key, parsed).nquads as nquads:
            spool.add(key, nquads)
    return ctx.engine.table(f"SELECT DISTINCT {COLUMNS} FROM {spool.rows(ctx.source)} ORDER BY ALL")[0]


def _applied(plugin: Step, query: str, ctx: Context) -> list[tuple[str, str]]:
    return statements(f"({applied(plugin, ctx.engine.table(query)[0], ctx)})", ctx)


def check_step(
    plugin: type[Step] | str, samples: Files, *, options: Settings = None, ctx: Context | None = None
) -> None:
    """``samples`` are documents in Turtle, best two or more, of which the step changes or refuses something."""
    with bench(Step, plugin, options, ctx) as b:
        checks = {"apply": _check_apply, "renames": _check_renames, "verify": _check_verify, "namespace": _check_mints}
        quads = _quads(samples, b.ctx)
        for method, check in checks.items():
            if b.new().defines(method):
                with b.trying(method, "It must cope with any quads, and with none."):
                    check(b, quads)


def _check_apply(b: Bench[Step], quads: str) -> None:
    scope, within = b.new().extent(b.ctx)
    b.expect(scope in ("subject", "document", "source"), "must have 'subject', 'document' or 'source' as its scope.")
    given = f"FROM {quads} WHERE ({within})"
    whole = _applied(b.new(), given, b.ctx)
    b.expect(whole != statements(f"({given})", b.ctx), _NO_EFFECT)
    check_canonical(b, [line for _, line in whole])
    b.same(whole, _applied(b.new(), f"{given} ORDER BY ALL DESC", b.ctx), _STEADY)
    of_nothing = _applied(b.new(), f"{given} AND false", b.ctx)
    inside = f"FROM ({applied(b.new(), b.ctx.engine.table(given)[0], b.ctx)})"
    b.expect(not b.ctx.engine.has_rows(f"({inside} WHERE NOT ({within}))"), "must keep to the condition of its extent.")
    if scope == "source":
        return
    widen = f"Stook passes only the {scope}s that have changed. Keep to each one's quads, or set scope = 'source'."
    b.expect(not of_nothing, f"makes quads out of none. {widen}")
    b.expect(
        not b.ctx.engine.has_rows(f"({inside} WHERE {scope} NOT IN (SELECT {scope} FROM ({given})))"),
        f"makes quads of a {scope} that it was not given, which would never be removed. {widen}",
    )
    apart = set()
    for [value] in b.ctx.engine.rows(f"SELECT DISTINCT {scope} FROM ({given})"):
        apart.update(_applied(b.new(), f"{given} AND {scope} = {text(value)}", b.ctx))
    b.same(whole, sorted(apart), f"gives a {scope} other quads alone than among others. {widen}")


def _check_renames(b: Bench[Step], quads: str) -> None:
    def pairs(rest: str) -> list[tuple[str, str]]:
        given, _ = b.ctx.engine.table(f"FROM {quads} {rest}")
        return b.ctx.engine.rows(f"SELECT old, new FROM ({b.new().renames(given, b.ctx)}) ORDER BY ALL")

    found = pairs("")
    b.expect(found, _NO_EFFECT)
    b.same(found, pairs("ORDER BY ALL DESC"), _STEADY)
    b.expect(not pairs("WHERE false"), "renames nodes of no quads. Select them from those that it is given.")
    b.expect(len(dict(found)) == len(found), "renames a node twice. Give one row for each 'old'.")
    b.expect(
        dict(found).keys().isdisjoint(new for _, new in found),
        "renames a node to one that is renamed too. Give the last of each chain as 'new', and leave that one out.",
    )


def _check_verify(b: Bench[Step], quads: str) -> None:
    def refused(condition: str) -> list[str]:
        return sorted({each.key for each in b.new().verify(Unverified(f"(FROM {quads} WHERE {condition})"), b.ctx)})

    keys, found = [key for [key] in b.ctx.engine.rows(f"SELECT DISTINCT document FROM {quads}")], refused("true")
    b.expect(found, _NO_EFFECT)
    b.expect(set(found) <= set(keys) and not refused("false"), "must name a given document in each Failed.")
    b.same(
        found,
        sorted(each for key in keys for each in refused(f"document = {text(key)}")),
        "judges a document otherwise alone than in a batch, and Stook passes only the changed ones. "
        "Judge each by its own quads.",
    )


def _check_mints(b: Bench[Step], quads: str) -> None:
    subjects = f"(SELECT DISTINCT subject[2:-2] AS iri, unnest([true, false]) AS selected FROM {quads})"
    first, second = (
        b.ctx.engine.rows(f"SELECT {b.new().namespace(b.ctx) or 'NULL'}, * FROM {subjects} ORDER BY ALL") for _ in "12"
    )
    b.same(first, second, _STEADY)
    namespaces = [namespace for namespace, *_ in first if namespace is not None]
    b.expect(namespaces, _NO_EFFECT)
    b.expect(all(is_iri(f"{each}x") for each in namespaces), "must give the start of an IRI, without brackets.")
