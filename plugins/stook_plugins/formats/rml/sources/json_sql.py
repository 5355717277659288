"""JSONPath as SQL over JSON text. A library takes the rest of a path, record by record.

Exports often write an array of one item as that item, so a path for either shape fits the other.
"""

import re
from collections.abc import Callable, Sequence

from stook.plugin import Context, sql
from stook_plugins.formats.rml.sources.json_path import Path, Wildcard


def pointer(names: Sequence[str]) -> str:
    return sql.text("".join("/" + name.replace("~", "~0").replace("/", "~1") for name in names))


def items(node: str) -> str:
    """The list of an array's items, or of an object's values."""
    return _items_or(node, _members(node))


def as_list(node: str) -> str:
    """An array's items, or else the node alone."""
    return _items_or(node, f"[{node}]")


def select(node: str, path: Path, ctx: Context, fields: Sequence[str] = ()) -> str:
    """The list of all that a path finds from one node. ``fields`` are the names that will be read from each."""
    nodes, is_one = f"[{node}]", True
    for i, step in enumerate(path.steps):
        each = node if is_one else "j"
        following = path.after(i + 1)
        if step is Wildcard.ITEMS:
            wanted = fields if following.is_empty else following.names[:1]
            found = _items_or(each, f"CASE WHEN {_is_lone_item(each, wanted)} THEN [{each}] ELSE {_members(each)} END")
        elif step is Wildcard.MEMBERS:
            found = items(each)
        elif isinstance(step, int):
            found = f"[({as_list(each)})[{step + (step >= 0)}]]"
        elif i and isinstance(path.steps[i - 1], Wildcard):  # the array has been entered, and flattening is slow
            nodes = f"[{_member('j', step)} FOR j IN {nodes}]"
            continue
        else:
            found = _named(each, step)
        nodes, is_one = found if is_one else f"flatten([{found} FOR j IN {nodes}])", False
    if path.rest:
        find = ctx.engine.function(_finder(path.rest), ["VARCHAR"], "VARCHAR[]")
        nodes = f"flatten([{find}({_for_rest('j', path.after(len(path.steps)))}) FOR j IN {nodes}])"
    return f"[j FOR j IN {nodes} IF j <> 'null']"


def _items_or(node: str, otherwise: str) -> str:
    return f"CASE WHEN starts_with({node}, '[') THEN json_extract({node}, '$[*]')::VARCHAR[] ELSE {otherwise} END"


def _members(node: str) -> str:
    return f"json_extract({node}, '$.*')::VARCHAR[]"


def _member(node: str, name: str) -> str:
    return f"json_extract({node}, {pointer([name])})::VARCHAR"


def _named(node: str, name: str) -> str:
    """A name that is a number also gives that place in an array."""
    return f"[{_member(node, name)}]" if name.isdigit() else f"[{_member('m', name)} FOR m IN {as_list(node)}]"


def _is_lone_item(node: str, fields: Sequence[str]) -> str:
    """An object is one if it has a wanted field, unless it is a dictionary: all objects, and some with such a field."""
    if not fields:
        return _is_scalar(node)

    def has_field(each: str) -> str:
        return f"list_has_any(json_keys({each}), [{', '.join(map(sql.text, fields))}])"

    def any_member(test: str) -> str:
        return f"coalesce(list_bool_or([{test} FOR m IN {_members(node)}]), false)"

    return f"""CASE WHEN NOT starts_with({node}, '{{') THEN false WHEN NOT {has_field(node)} THEN false
        ELSE {any_member(_is_scalar("m"))} OR NOT {any_member(has_field("m"))} END"""


def _is_scalar(node: str) -> str:
    return f"NOT (starts_with({node}, '[') OR starts_with({node}, '{{') OR {node} = 'null')"


def _for_rest(node: str, path: Path) -> str:
    """A filter or a slice expects an array too."""
    if path.begins_with_filter:
        condition = path.rest.partition(")]")[0]
        is_lone = _is_lone_item(node, ["".join(each) for each in re.findall(r"@\.(\w+)|@\['(.*?)'\]", condition)])
    elif re.match(r"\$\[[-\d:, ]+\]", path.rest):
        is_lone = f"NOT starts_with({node}, '[')"
    else:
        return node
    return f"CASE WHEN {is_lone} THEN '[' || {node} || ']' ELSE {node} END"


def _finder(path: str) -> Callable[[str | None], list[str]]:
    import jsonpath
    import msgspec

    compiled = jsonpath.compile(path)

    def find(node: str | None) -> list[str]:
        if not node or node[0] not in "[{":  # the library would parse a string again
            return []
        return [msgspec.json.encode(each).decode() for each in compiled.findall(msgspec.json.decode(node))]

    return find
