"""The base types of the kinds of plugin."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Protocol

from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue, ValidationInfo

from stook.errors import InputError, PluginError, StookError
from stook.plugin.blame import CrashError, origin_of
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed, Selection, check_keys
from stook.plugin.outcomes import Outcome, Quads

if TYPE_CHECKING:
    import pyarrow
    import pyoxigraph
    import rdflib
    from numpy.typing import ArrayLike

    from stook.tables.reader import Table


def _collect(name: str, info: ValidationInfo) -> str:
    if info.context is not None:
        info.context.append(name)
    return name


ProjectFile = Annotated[str, AfterValidator(_collect)]
"""An option that names a file of the project. The file joins the recipe, so a change to it re-runs the source."""


class Options(BaseModel):
    """Base of a plugin's options. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)


class Plugin:
    """The first line of a plugin's docstring is its summary in ``stook plugins``."""

    version: ClassVar[str] = "1"  # raise it when the output changes: sources that use the plugin then re-run
    Options: ClassVar[type[BaseModel]] = Options

    def __init__(self, options: Any = None) -> None:
        self.options = options

    def check(self, ctx: Context) -> Iterable[StookError]:
        """The problems that can be found without fetching."""
        return ()


@dataclass
class Listing:
    """How a fetch ended. What a complete listing lacks is deleted."""

    complete: bool
    cursor: JsonValue = None
    kept: list[str] = field(default_factory=list)  # keys that are still there, unchanged, and were not fetched again

    def __post_init__(self) -> None:
        self.kept = self.kept if isinstance(self.kept, list) else list(self.kept)  # it is read more than once
        check_keys(self, *self.kept)


@dataclass(frozen=True)
class Offer:
    """An ontology that a server has, in its latest state."""

    name: str
    number: int  # rises with each new state
    release: str
    is_followed: bool


class Fetcher(Plugin, ABC):
    schemes: ClassVar[tuple[str, ...]] = ()  # "from: SCHEME://..." chooses it, as the option "location"
    format: ClassVar[str] = ""  # the one that its documents need
    holds_ontologies: ClassVar[bool] = False  # each graph is an ontology, named by its omv:acronym
    reads_back: ClassVar[bool] = False  # it may read a target, and so passes its quads through ``ctx.foreign``

    @abstractmethod
    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document | Deleted | Failed, None, Listing]:
        """Yield documents. ``cursor`` is what the last committed fetch with these options returned, or None."""

    def peek(self, ctx: Context) -> Iterable[Document]:
        """For ``stook check``: the documents that lie at hand, or empty ones of the same shape."""
        return ()

    def reads_from(self, target: "Target") -> bool:
        """With ``reads_back``: whether it is known to read what this target is written to."""
        return False

    def offers(self, ctx: Context) -> Iterable[Offer]:
        """With ``holds_ontologies``: all that could be followed."""
        return ()

    def watch(self, ctx: Context) -> str | None:
        """For ``watch: true``: a text that changes when the input does, or None while that is being written."""
        raise PluginError("Its fetcher cannot watch. Use 'schedule' instead.")


class Format(Plugin):
    """Write ``parse`` for the simple form, or ``transform`` for the fast one."""

    extensions: ClassVar[tuple[str, ...]] = ()  # a source that names such a file needs no "format"
    holds_mappings: ClassVar[bool] = False  # between concepts, which the annotator then reads
    names_graphs: ClassVar[bool] = False  # each document replaces the graph in its ``Quads.graph``; the last one wins
    looks_up: ClassVar[bool] = False  # without "after", ``ctx.lookup`` then reads all sources that make no look-ups

    together: ClassVar[bool] = False
    """Whether the documents make sense only as a set. Then ``transform`` gets all of them whenever one
    changes, and they fail as one. If each has its ``previous``, it may answer with a relative ``QuadQuery``."""

    is_costly: ClassVar[bool] = False  # it reads a few MB a second, so even a small input is shared among the cores
    splits_purely: ClassVar[bool] = False  # ``split`` only yields, so a large file that is untouched is not split again

    def further_files(self, folder: Path) -> Iterable[str]:
        """The project files that those in its options lead to. They are pinned too."""
        return ()

    def masked_files(self, files: Mapping[str, bytes]) -> Mapping[str, bytes]:
        """Those of its project files that hold a credential, without it. Only the fetcher sees them whole."""
        return {}

    def wants(self, document: Document, ctx: Context) -> bool:
        """Whether a file found in a folder is input at all. Decide by its name."""
        return True

    def inputs(self, ctx: Context) -> list[str | Selection]:
        """What the options name as input: files for ``stook map`` to look up, and rows for the ``sql`` fetcher."""
        return []

    def inspect(self, documents: Sequence[Document], ctx: Context) -> Iterable[StookError]:
        """For ``stook check``: what would fail in those documents that the fetcher has at hand."""
        return ()

    def split(self, document: Document, ctx: Context) -> Iterable[Document | Deleted]:
        """Cut what was fetched into the documents that change and fail one by one."""
        return [document]

    def merged(self, listing: Listing, ctx: Context) -> Iterable[Document]:
        """After a fetch without failures: the documents made of what ``split`` has held back."""
        return ()

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        for document in documents:
            try:
                outcome: Outcome = Quads.from_graph(document.key, self.parse(document))
            except InputError as error:
                outcome = Failed.of(document.key, error)
            except Exception as error:
                crash = origin_of(self).blamed(error)
                if not (isinstance(crash, CrashError) and crash.may_be_input):
                    raise
                logging.getLogger("stook.run").debug("%s does not parse.", document.key, exc_info=crash)
                outcome = Failed.of(document.key, crash)
            yield outcome

    def parse(self, document: Document) -> "rdflib.Graph":
        raise PluginError(f"The format {type(self).__name__} defines neither parse nor transform.")

    def table(self, document: Document, ctx: Context) -> "Table | None":
        """The document's rows, if it has any, for ``stook diff --rows``."""
        return None

    @property
    def has_tables(self) -> bool:
        return type(self).table is not Format.table


class Extent(NamedTuple):
    """What ``Step.apply`` is given. It must return nothing outside that."""

    scope: Literal["subject", "document", "source"]
    where: str = "true"  # a condition on a quad; those that do not meet it pass the step by


@dataclass(frozen=True)
class Unverified:
    """What a format has made of the changed documents."""

    quads: str  # a relation on ``Context.engine``, with all that those documents say
    together: Sequence[str] = ()  # their keys, if they make sense only as a set
    change: str | None = None  # for such a set, if known: the quads that came or went since it last passed


class Step(Plugin):
    """Write one of ``apply``, ``renames``, ``verify`` and ``namespace``."""

    when: ClassVar[Literal["before_match", "after_match"]] = "before_match"  # unless the project says otherwise
    scope: ClassVar[Literal["subject", "document", "source"]] = "document"  # what ``apply`` must be given whole
    reads_others: ClassVar[bool] = True  # other sources, as by ``Context.annotate``: it then runs after those

    def apply(self, quads: str, ctx: Context) -> str:
        """Given a relation of quads on ``ctx.engine``, return the query for those that replace them."""
        return f"FROM {quads}"

    def extent(self, ctx: Context) -> Extent:
        """For a step whose options decide what ``apply`` needs."""
        return Extent(self.scope)

    def renames(self, quads: str, ctx: Context) -> str:
        """Given all the quads, return the query for the nodes that are folded into others, as ``old`` and ``new``."""
        return "SELECT '' AS old, '' AS new WHERE false"

    def verify(self, given: Unverified, ctx: Context) -> Iterable[Failed]:
        """The documents to treat as if they did not parse. It sees the format's output, before any ``apply``."""
        return ()

    def defines(self, *methods: str) -> bool:
        return any(getattr(type(self), name) is not getattr(Step, name) for name in methods)

    def namespace(self, ctx: Context) -> str | None:
        """SQL for the namespace in which a subject that no link renames is minted an IRI, or NULL for none.

        It sees the subject as ``iri``, and as ``selected`` whether a match rule covers its type.
        """
        return None


class Scorer(Plugin):
    """Write ``compare`` for the simple form, or ``score`` for the fast one. Either may run on several threads."""

    kind: ClassVar[Literal["identifier", "name", "text", "date"] | None] = None
    """If set, a learned model compares the field in its own way for that kind, and only explicit rules call this."""

    def score(self, left: "pyarrow.Array", right: "pyarrow.Array") -> "ArrayLike":
        """How alike each known value is to the incoming one beside it, from 0 to 1. Both are strings without nulls."""
        if type(self).compare is Scorer.compare:
            raise PluginError(f"The scorer {type(self).__name__} defines neither compare nor score.")
        return list(map(self.compare, left.to_pylist(), right.to_pylist()))

    def compare(self, a: str, b: str) -> float:
        """How alike two values are, from 0 to 1."""
        import numpy

        from stook.likeness.arrays import strings

        return float(numpy.asarray(self.score(strings([a]), strings([b])))[0])


class Function(Plugin):
    """A set of functions for mappings: each public method is one. ``stook.plugin.functions`` says how to write them."""

    namespaces: ClassVar[tuple[str, ...]] = ()  # a function's IRI is one of these, and its name
    synonyms: ClassVar[dict[str, str]] = {}  # the Python names of functions and parameters, where their IRIs differ


class ChangeSet(Protocol):
    """What takes a target from its position to ``sequence``. Remove first, then add.

    ``added`` also repeats surviving quads that a store may confuse with a removed one. A target of the project gets
    blank nodes only in the removal of an adopted structure, which comes alone and stands for any of its shape.
    """

    sequence: int

    def removed(self) -> Iterator[Path]:
        """Files of N-Quads, each of bounded size."""

    def added(self) -> Iterator[Path]:
        """Files of N-Quads, each of bounded size."""


class Target(Plugin, ABC):
    """Write ``publish``. Stook keeps the position, and hands over the change in batches."""

    graph: ClassVar[str] = ""  # the IRI of the graph for all quads, unless the project names one
    batch_size = 1000  # the most statements in a batch
    batch_bytes = 500_000  # a larger statement comes alone

    @property
    def addresses(self) -> Sequence[str]:
        """Where it is written to, and then any other name of that place. When the first changes, all is sent again."""
        return [repr(self.options)]

    @abstractmethod
    def publish(self, change_set: ChangeSet, ctx: Context) -> None:
        """Apply a change set, and return only once that is confirmed. Applying it twice must give the same as once.

        A batch either removes or adds. Raise ``RefusedError`` if its content may be at fault.
        """

    def read(self, graphs: Sequence[str], ctx: Context) -> "Iterable[pyoxigraph.Quad]":
        """For ``stook verify``: all that the target holds in these graphs."""
        raise PluginError("Its plugin cannot read it back.")
