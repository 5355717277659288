"""A plugin and a context outside any project, and the promises that every kind makes."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from stook.errors import StookError
from stook.plugin.base import Function, Plugin
from stook.plugin.blame import cause_of
from stook.plugin.context import Context
from stook.plugin.host import P, Plugins, fault_of, kind_name
from stook.project.prefixes import PREFIXES
from stook.quads.terms import NO_ROWS, statement
from stook.tables.engine import Engine

BASE = "https://example.org/"
Files = Mapping[str, bytes | str]
Settings = Mapping[str, Any] | None
AWKWARD = ("x", " ", "-", "0", "Zoë O'Ñ", "李小龍", "🌾", "a\tb\nc", "long " * 14)
_MEMORY = 256 << 20


class ContractError(AssertionError):
    """A plugin breaks a promise that Stook relies on."""


def as_bytes(content: bytes | str) -> bytes:
    return content.encode() if isinstance(content, str) else content


@contextmanager
def context(files: Files | None = None, **members: Any) -> Iterator[Context]:
    """A context of the source "test". ``files`` are in its folder, and pinned. ``members`` replace its own.

    Look-ups find nothing, unless ``lookup`` or ``pairs`` is given.
    """
    with tempfile.TemporaryDirectory() as temporary:
        folder, scratch = Path(temporary, "project"), Path(temporary, "scratch")
        pinned = {name: as_bytes(content) for name, content in (files or {}).items()}
        folder.mkdir()
        scratch.mkdir()
        for name, content in pinned.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        usual: dict[str, Any] = {
            "source": "test",
            "base": BASE,
            "graph": f"{BASE}graph/test",
            "folder": folder,
            "files": pinned,
            "prefixes": PREFIXES,
            "functions": lambda: (plugin() for _, plugin in Plugins().working(Function)),
            "lookup": lambda _, values, inverse=False: {term: [] for terms in values.values() for term in terms},
            "pairs": lambda _: NO_ROWS,
        }
        with Engine(scratch, _MEMORY) as engine:
            ctx = Context(engine, **(usual | members))
            try:
                yield ctx
            finally:
                ctx.close()


def make(plugin: type[P], /, **options: Any) -> P:
    """An instance with these options, validated as those in ``stook.yaml`` are."""
    return plugin(plugin.Options.model_validate(options))


def statements(rows: str, ctx: Context) -> list[tuple[str, str]]:
    """Sorted and distinct, each as its document and a line of N-Quads."""
    return ctx.engine.rows(f"SELECT DISTINCT document, {statement()} FROM {rows} ORDER BY ALL")


@dataclass
class Bench(Generic[P]):
    plugin: type[P]
    options: Mapping[str, Any]
    ctx: Context
    title: str

    def new(self) -> P:
        """Stook makes an instance for each task, often in another process."""
        with self.trying("being made from its options"):
            return make(self.plugin, **self.options)

    def expect(self, holds: object, problem: str) -> None:
        if not holds:
            raise ContractError(f"The {self.title} {problem}")

    def same(self, first: Any, second: Any, problem: str) -> None:
        if first != second:
            ours, theirs = (list(each.items() if isinstance(each, dict) else each) for each in (first, second))
            odd = [each for each in ours + theirs if (each in ours) != (each in theirs)] or [ours, theirs]
            self.expect(False, f"{problem}\nIt differs in: {repr(odd[:2])[:600]}")

    @contextmanager
    def trying(self, what: str, advice: str = "") -> Iterator[None]:
        try:
            yield
        except ContractError:
            raise
        except (Exception, SystemExit) as error:
            raise ContractError(
                f"The {self.title} fails on {what}, with {cause_of(error)}\n{advice}".strip()
            ) from error


@contextmanager
def bench(kind: type[Plugin], plugin: type[P] | str, options: Settings, ctx: Context | None) -> Iterator[Bench[P]]:
    found: Any = Plugins().get(kind, plugin) if isinstance(plugin, str) else plugin
    with ExitStack() as stack:
        title = f"{kind_name(kind)} {getattr(found, '__name__', found)}"
        made = Bench(found, options or {}, ctx or stack.enter_context(context()), title)
        made.expect(not (fault := fault_of(found, kind)), fault)
        made.expect((found.__doc__ or "").strip(), "has no docstring. Write one line, for 'stook plugins' to show.")
        made.expect(
            found.Options.model_config.get("extra") == "forbid",
            "lets a misspelled option pass. Derive its Options from stook.plugin.Options.",
        )
        with made.trying("its JSON Schema", "Give each option a type that YAML can hold."):
            found.Options.model_json_schema()
        with made.trying("check", "It should yield its problems."):
            problems = list(made.new().check(made.ctx))
        made.expect(all(isinstance(each, StookError) for each in problems), "must yield only StookErrors from check.")
        made.expect(not problems, f"finds fault with the options of this test: {' '.join(map(str, problems))}")
        yield made
