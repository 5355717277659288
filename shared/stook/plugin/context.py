"""A plugin's only way into the suite."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from stook.errors import PluginError
from stook.plugin.documents import Document, Selection
from stook.project.secrets import Secrets
from stook.tables.engine import Engine

if TYPE_CHECKING:
    from pyoxigraph import BlankNode, Literal, NamedNode, Triple

    from stook.plugin.base import Function
    from stook.plugin.http import Client

    Term = NamedNode | BlankNode | Literal | Triple


class Lookup(Protocol):
    def __call__(
        self, predicate: str, values: "Mapping[str, Iterable[Term]]", *, inverse: bool = False
    ) -> "dict[Term, list[Term]]":
        """What other sources say of each value by a predicate: its objects or, with ``inverse``, its subjects.

        ``values`` has each document's terms under its key. A document runs again when one of its answers changes.
        """


def _only_in_transform(*_: Any, **__: Any) -> Any:
    raise PluginError("A look-up needs other sources, so it works only while a source of a project is transformed.")


def _only_for_steps(*_: Any, **__: Any) -> Any:
    raise PluginError("Only a step can annotate.")


@dataclass
class Context:
    engine: Engine  # DuckDB, within the memory limit
    source: str = ""
    base: str | None = None  # the IRI that relative ones stand after
    graph: str | None = None  # the IRI of the graph for quads that name none; None outside a project
    folder: Path | None = None  # the project's; only fetchers get it
    files: Mapping[str, bytes] = field(default_factory=dict)
    secrets: Secrets = field(default_factory=Secrets)
    on_progress: Callable[[int, int | None], None] | None = None
    is_watched: bool = False  # the source has "watch: true"
    wants: Callable[[Document], bool] = lambda _: True  # lets a fetcher leave unwanted files where they are
    inputs: Callable[[], Sequence[str | Selection]] = list  # for a fetcher: what the format names as input
    functions: Callable[[], Iterable["Function"]] = list  # the installed sets, each imported when it is reached
    prefixes: Mapping[str, str] = field(default_factory=dict)  # the project's; only steps get them
    accepted: Mapping[str, str] = field(default_factory=dict)  # for a fetcher: each document's name, by its key
    choices: Mapping[str, bool] = field(default_factory=dict)  # for a fetcher: the offers that were added or removed
    foreign: Callable[[str], str] = str  # for a fetcher: a relation of quads, less those that Stook has published
    annotate: Callable[..., Any] = _only_for_steps
    """``annotate(texts, ontologies=[...], ...)``: an Arrow table of mentions, as text, start, end, iri and negated."""
    lookup: Lookup = _only_in_transform
    pairs: Callable[[str], str] = _only_in_transform
    """``pairs(predicate)``: SQL for all its subjects and objects. Every document runs again when they change."""
    further_files: Sequence[str] = ()  # what Format.further_files gave when the recipe was made
    notes: list[str] = field(default_factory=list)
    memo: dict[str, Any] = field(default_factory=dict)
    """For a format whose documents go together: JSON values, kept for the run that gets those as ``previous``."""

    @property
    def scratch(self) -> Path:
        """A folder for temporary files, removed when the work ends."""
        return self.engine.scratch

    @cached_property
    def http(self) -> "Client":
        from stook.plugin.http import Client

        return Client(self.scratch, self.progress)

    def file(self, name: str) -> bytes:
        """The content, as the run pinned it, of a file named by an option of type ``ProjectFile``."""
        if name not in self.files:
            raise PluginError(f"A plugin asked for {name!r}, which no option of type ProjectFile names.")
        return self.files[name]

    def warn(self, message: str) -> None:
        """Tell the operator something that is not an error."""
        self.notes.append(self.secrets.redact(str(message)))

    def progress(self, done: int, total: int | None) -> None:
        if self.on_progress:
            self.on_progress(done, total)

    def close(self) -> None:
        if client := self.__dict__.pop("http", None):
            client.close()
