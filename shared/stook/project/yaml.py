"""YAML as plain values that remember their lines."""

from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.scanner import Scanner

from stook.errors import SettingsError

MAX_NODES = 1_000_000  # counted with aliases expanded
_CHARACTERS_PER_NODE = 100  # a long text counts as several


class _Scanner(Scanner):
    """Keeps YARRRML's own escapes, which its reference parser takes between double quotes too."""

    ESCAPE_REPLACEMENTS = Scanner.ESCAPE_REPLACEMENTS | {mark: f"\\{mark}" for mark in ":()$"}


class Parsed:
    """With ``as_text``, every scalar stays as it was written: 007 is not 7."""

    def __init__(self, content: bytes, name: str, *, as_text: bool = False) -> None:
        self.name = name
        self._budget = MAX_NODES
        self._as_text = as_text
        self._yaml = YAML(typ="safe", pure=True)
        self._yaml.Scanner = _Scanner
        try:
            self._root = self._composed(content)
            self.data: Any = None if self._root is None else self._value(self._root)
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or str(error).splitlines()[0]
            raise SettingsError(
                f"This is not valid YAML: {cause}. Check the indentation, the quotes and the brackets.",
                file=name,
                line=mark.line + 1 if mark else None,
            ) from None
        except RecursionError:
            raise SettingsError("The YAML is nested too deeply, or refers to itself.", file=name) from None

    def error(self, path: Sequence[str | int], message: str) -> SettingsError:
        """An error at the deepest part of the path that the file has."""
        node, line = self._root, 1
        for step in path:
            if isinstance(node, MappingNode):
                for key, value in node.value:
                    if key.value == step:
                        node, line = value, key.start_mark.line + 1
                        break
            elif isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line + 1
        return SettingsError(message, file=self.name, line=line)

    def _composed(self, content: bytes) -> Node | None:
        try:
            root: Node | None = self._yaml.compose(content)
        except (AssertionError, ValueError, OverflowError):  # how the library meets another version, or \UFFFFFFFF
            raise SettingsError(
                "This is not valid YAML. Check any %YAML line, and the escapes between double quotes.", file=self.name
            ) from None
        return root

    def _value(self, node: Node) -> Any:
        self._budget -= 1 + len(node.value) // _CHARACTERS_PER_NODE * isinstance(node.value, str)
        if self._budget < 0:
            raise SettingsError(f"The YAML expands past the limit of {MAX_NODES:,} values.", file=self.name)
        if isinstance(node, SequenceNode):
            return [self._value(item) for item in node.value]
        if isinstance(node, MappingNode):
            return self._mapping(node)
        kind = str(node.tag).rpartition(":")[2]
        if kind == "null" or (kind in ("bool", "int", "float") and not self._as_text):
            try:
                return self._yaml.constructor.construct_object(node)
            except (ValueError, LookupError):
                raise self._refusal(node, f"{node.value[:50]!r} is no valid {kind}. Put quotes around text.") from None
        return self._text(node)

    def _text(self, node: Node) -> str:
        """JSON, which is YAML too, writes an emoji as two escapes."""
        try:
            return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self._refusal(node, "A \\u escape gives half of a character. Write the character itself.") from None

    def _refusal(self, node: Node, message: str) -> SettingsError:
        return SettingsError(message, file=self.name, line=node.start_mark.line + 1)

    def _mapping(self, node: MappingNode) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            content = self._value(value)
            parts = content if isinstance(content, list) else [content]
            if key.value == "<<" and all(isinstance(part, dict) for part in parts):
                for part in parts:
                    merged = part | merged
            elif not isinstance(key.value, str):
                raise self._refusal(key, "A key must be plain text. Put quotes around it.")
            elif (name := self._text(key)) in own:
                raise self._refusal(key, f"{name!r} stands twice. Remove or rename one.")
            else:
                own[name] = content
        return merged | own
