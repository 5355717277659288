"""The promises of a set of functions for mappings. They are tried in a real mapping."""

import csv
import inspect
import io
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stook.plugin.base import Format, Function
from stook.plugin.context import Context
from stook.plugin.functions import declaration_of, functions_of
from stook.plugin.host import Plugins
from stook.plugin.testing.bench import AWKWARD, Bench, ContractError, bench, make
from stook.plugin.testing.formats import transform

Samples = Mapping[str, Mapping[str, str]]
_AWKWARD = (*AWKWARD, "", "-7", "true", 'it\'s \\ "100%"')


def check_function(plugin: type[Function] | str, samples: Samples | None = None, *, ctx: Context | None = None) -> None:
    """``samples`` has, under a function's name, inputs for which it gives a value. One that is left out is "1"."""
    with bench(Function, plugin, None, ctx) as b:
        names, samples = functions_of(b.new()), samples or {}
        b.expect(b.plugin.namespaces, 'has no namespaces. Write namespaces = ("https://example.org/fn#",).')
        b.expect(names, "has no function. Write a public method.")
        b.expect(set(samples) <= set(names), f"has no function {', '.join(sorted(set(samples) - set(names)))}.")
        try:
            _check(b, names, samples)
        except ContractError:
            for name in names:  # slower, but it finds the one at fault
                _check(b, [name], samples)
            raise


def _check(b: Bench[Function], names: list[str], samples: Samples) -> None:
    what, columns, calls = ", ".join(names), dict[str, list[str]](), []
    with b.trying(what):
        for name in names:
            calls.append({"p": f"urn:{name}", "o": _call(b.new(), name, samples.get(name, {}), columns)})
    mapping = {"mappings": {"m": {"sources": ["t.csv~csv"], "s": "urn:row:$(row)", "po": calls}}}
    ctx = replace(b.ctx, files={"m.yml": json.dumps(mapping).encode()}, functions=lambda: [b.new()])
    count = max(map(len, columns.values()), default=1)
    rows = [[row, *(cells[row if row < len(cells) else 0] for cells in columns.values())] for row in range(count)]
    results = []
    for order in (rows, rows[::-1]):
        csv.writer(table := io.StringIO()).writerows([["row", *columns], *order])
        with b.trying(what, "A value may be any text: raise ValueError, or give NULL, if it cannot be read."):
            rml = make(Plugins().get(Format, "stook:rml"), mapping="m.yml")
            made = transform(rml, {"t.csv": table.getvalue()}, ctx)
        b.expect(not made.failed, f"fails on {what}: {' '.join(made.failed.values())}")
        results.append(made.quads)
    b.same(results[0], results[1], f"gives another result from {what} the second time. Use only its inputs.")
    for name in filter(samples.__contains__, names):
        has_value = any(quad.startswith(f"<urn:row:0> <urn:{name}>") for quad in made.quads)
        b.expect(has_value, f"gives no value from {name} for its sample.")


def _call(library: Function, name: str, sample: Mapping[str, str], columns: dict[str, list[str]]) -> dict[str, Any]:
    """It adds a column for each input: the sample, and then each input in turn has the awkward values."""
    declaration, parameters = declaration_of(library, name), inspect.signature(getattr(library, name)).parameters
    inputs = {each.name: "1" for each in parameters.values() if each.default is each.empty} | dict(sample)
    varying = [each for each in inputs if each in parameters and not declaration.is_constant(each)]
    for place, each in enumerate(varying):
        column = f"c{len(columns)}"
        columns[column] = [*[inputs[each]] * (1 + place * len(_AWKWARD)), *_AWKWARD]
        inputs[each] = f"$({column})"
    given = [{"parameter": each, "value": value} for each, value in inputs.items()]
    return {"function": library.namespaces[0] + name, "parameters": given}
