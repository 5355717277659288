"""A stylesheet as the run pinned it, and what it shows of the records that it expects."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from stook import plugin
from stook.plugin import Context, InputError, SettingsError, suggest
from stook_plugins.formats.xslt.modules import XSL, beside, included, looked_up, parsed
from stook_plugins.formats.xslt.options import XsltOptions

_FIELDS = re.compile(r"(.*)fields/([^/]+)/")
_NAME = re.compile(r"(?<![\w.-])([^\W\d][\w.-]*):([^\W\d][\w.-]*)")


class Stylesheet:
    def __init__(self, options: XsltOptions, ctx: Context) -> None:
        self.options = options
        self.name = posixpath.normpath(options.stylesheet)
        # Only the format's own: the recipe also holds the files of the source's steps.
        self.files = {self.name: ctx.file(options.stylesheet), **{name: ctx.file(name) for name in ctx.further_files}}
        self.modules: dict[str, plugin.xml.Element] = {}
        self._load(self.name)
        known = [each.get("name", "") for root in self.modules.values() for each in root.iterchildren(f"{XSL}param")]
        for name in options.parameters.keys() - known:
            raise SettingsError(f"It has no parameter {name!r}. {suggest(name, known)}", file=self.name)

    @cached_property
    def text(self) -> str:
        """Every expression, among all that could be one."""
        return "\n".join(value for _, value in self._values())

    @cached_property
    def namespaces(self) -> set[str]:
        elements = [element for root in self.modules.values() for element in root.iter("*")]
        found = {uri for element in elements for uri in element.nsmap.values()}
        return found | {uri for element in elements if (uri := element.get("xpath-default-namespace"))}

    @cached_property
    def tables(self) -> dict[tuple[str, str], set[str]]:
        """For each namespace and table of the Harvester's layout that it declares, the fields that it names."""
        declared = {uri: found for uri in sorted(self.namespaces) if (found := _FIELDS.fullmatch(uri))}
        fields: dict[str, set[str]] = {uri: set() for uri in declared}
        for element, value in self._values():
            for prefix, name in _NAME.findall(value):
                fields.get(element.nsmap.get(prefix, ""), set()).add(name)
        return {(found[1], found[2]): fields[uri] for uri, found in declared.items()}

    @cached_property
    def reads_layout(self) -> bool:
        """Whether it expects XML items in the Harvester's layout, rather than as they are."""
        return self.options.namespace is not None or bool(re.search(r"\w:(RDF|Description)\b", self.text))

    def unlisted(self) -> Iterator[SettingsError]:
        """The look-ups that will find nothing."""
        for module, root in self.modules.items():
            for reference, element in looked_up(root):
                name = beside(module, reference)
                if name not in self.files and (name or not self.options.trusted):
                    advice = f"Put it there, and list {name!r} under 'files'" if name else "That needs 'trusted: true'"
                    yield _error(
                        f"The stylesheet reads {reference!r}, which it is not given. {advice}.", module, element
                    )

    def look_up(self, name: str) -> bytes:
        """A file as Saxon gets it: XML has lost its DOCTYPE."""
        content = self.files[name]
        if name in self.modules or b"<!DOCTYPE" not in content.replace(b"\0", b""):
            return content
        try:
            return plugin.xml.to_bytes(parsed(content))
        except InputError as error:
            if name.lower().endswith((".txt", ".htm", ".html", ".json")):  # for unparsed-text() or json-doc()
                return content
            raise SettingsError(error.message, file=name, line=error.line) from None

    def _values(self) -> Iterator[tuple[plugin.xml.Element, str]]:
        for root in self.modules.values():
            for element in root.iter("*"):
                texts = [element.text, *(child.tail for child in element)]
                for value in [*element.values(), *(text for text in texts if text and "{" in text)]:
                    yield element, str(value)

    def _load(self, name: str) -> None:
        try:
            root = self.modules[name] = parsed(self.files[name])
        except InputError as error:
            raise SettingsError(error.message, file=name, line=error.line) from None
        if not root.tag.startswith(XSL) and root.get(f"{XSL}version") is None:
            raise _error("This is not an XSLT stylesheet.", name, root)
        for reference, element in included(root):
            module = beside(name, reference)
            if module in self.files:
                if module not in self.modules:
                    self._load(module)
            elif element.get("use-when") is None and (module or not self.options.trusted):
                advice = "Put it there; if it is outside the project, list it under 'files'"
                advice = advice if module else "Name it by a relative path, or set 'trusted: true'"
                raise _error(f"The module {reference!r} is missing, or no stylesheet. {advice}.", name, element)


def _error(message: str, file: str, element: plugin.xml.Element) -> SettingsError:
    return SettingsError(message, file=file, line=element.sourceline)  # type: ignore[arg-type]
