"""YARRRML's templates, prefixes and function calls."""

import re

from stook.plugin import PREFIXES, undeclared_prefix
from stook_plugins.formats.rml import expressions
from stook_plugins.formats.rml.expressions import MAX_NESTING, Expression, MappingError, Parent, Reference
from stook_plugins.formats.rml.languages.access import column_name
from stook_plugins.formats.rml.languages.yarrrml_items import Item, Items
from stook_plugins.formats.rml.model import Source
from stook_plugins.functions import GREL, IDLAB, STOOK

# RDFa's initial context, which the specification prescribes, and the three that its examples count on.
_AT_W3 = {
    "csvw": "ns/csvw#", "dcat": "ns/dcat#", "dqv": "ns/dqv#", "earl": "ns/earl#", "grddl": "2003/g/data-view#",
    "ical": "2002/12/cal/icaltzd#", "ldp": "ns/ldp#", "ma": "ns/ma-ont#", "oa": "ns/oa#", "odrl": "ns/odrl/2/",
    "org": "ns/org#", "prov": "ns/prov#", "rdfa": "ns/rdfa#", "rif": "2007/rif#", "rr": "ns/r2rml#",
    "sd": "ns/sparql-service-description#", "skosxl": "2008/05/skos-xl#", "sosa": "ns/sosa/", "ssn": "ns/ssn/",
    "time": "2006/time#", "wdr": "2007/05/powder#", "wdrs": "2007/05/powder-s#", "xhv": "1999/xhtml/vocab#",
    "xml": "XML/1998/namespace",
}  # fmt: skip
_PREFIXES = {
    **PREFIXES,
    **{prefix: f"http://www.w3.org/{path}" for prefix, path in _AT_W3.items()},
    "as": "https://www.w3.org/ns/activitystreams#",
    "cc": "http://creativecommons.org/ns#",
    "ctag": "http://commontag.org/ns#",
    "dc": "http://purl.org/dc/terms/",
    "dc11": "http://purl.org/dc/elements/1.1/",
    "duv": "https://www.w3.org/ns/duv#",
    "gr": "http://purl.org/goodrelations/v1#",
    "og": "http://ogp.me/ns#",
    "qb": "http://purl.org/linked-data/cube#",
    "rev": "http://purl.org/stuff/rev#",
    "sioc": "http://rdfs.org/sioc/ns#",
    "v": "http://rdf.data-vocabulary.org/#",
    "void": "http://rdfs.org/ns/void#",
    "ex": "http://example.com/",
    "grel": GREL[0],
    "idlab-fn": IDLAB[0],
    "stook": STOOK,
}
_PIECE = re.compile(r"\$\(((?:\\.|\([^()\\]*\)|[^)\\])+)\)|(\$\()|\\([$():\\])|([^$\\]+|.)", re.DOTALL)
_INLINE_CALL = re.compile(r"([^\s()]+)\((.*)\)", re.DOTALL)
_INLINE_ARGUMENT = re.compile(r"""\s*([^\s=,]+)\s*=\s*+((?:"[^"]*"|\((?:[^()]|\([^()]*\))*\)|[^,"(])*+)(?:,|$)""")
_OF_EQUAL = {"str1": "valueParameter", "str2": "valueParameter2"}


class Values:
    def __init__(self, items: Items, prefixes: dict[str, str], external: dict[str, str]) -> None:
        self._items = items
        self._prefixes = _PREFIXES | prefixes
        self._external = external
        self._depth = 0

    def filled(self, text: str) -> str:
        """With the external values put in."""
        return re.sub(r"\$\(_(\w+)\)", lambda found: self._external.get(found[1], found[0]), text)

    def expanded(self, written: str, *, strictly: bool) -> str:
        if strictly and (unknown := undeclared_prefix(written, self._prefixes)) is not None:
            raise MappingError(f"The prefix {unknown!r} is not declared. Add it under 'prefixes' in this file.")
        prefix, colon, rest = written.partition(":")
        if colon and prefix in self._prefixes and not rest.startswith(("//", " ")):
            return self._prefixes[prefix] + rest
        return written

    def template(self, written: str, source: Source, *, is_iri: bool = False) -> Expression:
        if is_iri and "$(" not in written:  # no IRI has braces, and the reference parser hands them on to RML
            written = re.sub(r"\{([^{}]+)\}", r"$(\1)", written)
        parts: list[str | Reference] = []
        for piece in _PIECE.finditer(self.expanded(self.filled(written), strictly=is_iri)):
            path, unclosed, escaped, plain = piece.groups()
            if unclosed:
                raise MappingError(f"In {written!r}, a '$(' is never closed.")
            if path:
                path = re.sub(r"\\(.)", r"\1", path)
                parts.append(Reference(column_name(path) if source.kind == "sql" else path))
            else:
                text = escaped or plain
                parts.append(f"{parts.pop()}{text}" if parts and isinstance(parts[-1], str) else text)
        return parts[0] if len(parts) == 1 and isinstance(parts[0], Reference) else expressions.template(parts)

    def condition(self, item: Item, source: Source, parent: Source | None = None) -> Expression:
        return self.call(self._items.keys(item, "function", "parameters"), source, parent)

    def call(self, keys: dict[str, Item], source: Source, parent: Source | None = None) -> Expression:
        """In a join, ``parent`` is the other side's source."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise MappingError(f"Functions are nested past the limit of {MAX_NESTING} levels.")
        if keys["function"].value is None:
            raise MappingError("Name a 'function' here.")
        function, given = self._items.text(keys["function"]).strip(), keys["parameters"].each()
        if inline := _INLINE_CALL.fullmatch(function):
            function, given = inline[1], self._inline_arguments(inline[2], keys["function"]) + given
        arguments = [self._argument(each, source, parent) for each in given]
        if function == "equal":
            function, arguments = f"{IDLAB[0]}equal", [(_OF_EQUAL.get(name, name), value) for name, value in arguments]
        self._depth -= 1
        self._items.at = keys["function"].path
        return expressions.call(self.expanded(function, strictly=True), arguments, str(keys["function"].path))

    def _inline_arguments(self, written: str, at: Item) -> list[Item]:
        found, end = [], 0
        while each := _INLINE_ARGUMENT.match(written, end):
            found.append(each.groups())
            end = each.end()
        if written[end:].strip():
            raise MappingError(f"Write a function's inputs as name = value, name = value; not as {written!r}.")
        inputs = []
        for name, value in found:
            value = value.strip()
            is_call = (
                _INLINE_CALL.fullmatch(value) and ":" in value.partition("(")[0] and "$(" not in value.partition("=")[0]
            )
            inputs.append(Item([name, {"function": value} if is_call else re.sub(r'^"(.*)"$', r"\1", value)], at.path))
        return inputs

    def _argument(self, item: Item, source: Source, parent: Source | None) -> tuple[str, Expression]:
        items = self._items
        if isinstance(item.value, dict):
            name, value, origin, kind, *_ = items.keys(item, "parameter", "value", "from", "type", "datatype").values()
        elif len(item.each()) in (2, 3):
            name, value, origin, kind, *_ = *item.each(), Item(None, ()), Item(None, ())
        else:
            items.at = item.path
            raise MappingError("Write a function's input as [parameter, value].")
        written = items.optional(origin) or ("o" if items.text(name) == "str2" else "s")
        if written not in ("s", "o", "subject", "object"):
            raise MappingError(
                f"An input comes from s or from o, not from {written!r}. If the value has a comma, put it in quotes."
            )
        other = parent if written[0] == "o" else None
        if isinstance(value.value, dict):
            found = self.call(
                items.keys(value, "function", "parameters", "mappings", "type", "datatype"), source, parent
            )
            is_whole = other and expressions.side(found) == "child"
            return items.text(name), Parent(found) if is_whole else found
        text = items.text(value)
        is_iri = text.endswith("~iri") or kind.value == "iri"
        found = expressions.encoded(self.template(text.removesuffix("~iri"), other or source), "iri" if is_iri else "")
        return items.text(name), Parent(found) if other else found
