"""A SPARQL CONSTRUCT over the source's own quads."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from stook import plugin
from stook.plugin import Context, Extent, Options, ProjectFile, SettingsError, Step, StookError, terms

if TYPE_CHECKING:
    from stook_plugins.steps.construct.outline import Outline


class ConstructOptions(Options):
    query: str | None = Field(None, description="A CONSTRUCT query. The project's prefixes are declared.")
    file: ProjectFile | None = Field(None, description="The file that holds it, instead.")
    replace: bool = Field(False, description="Keep only what is constructed, instead of adding it.")
    timeout: float | None = Field(
        None,
        gt=0,
        lt=1e6,
        description="Seconds. Default: STOOK_QUERY_SECONDS, and as much again for each 500,000 quads.",
    )

    @model_validator(mode="before")
    @classmethod
    def _may_name_a_file(cls, given: Any) -> Any:
        """A query has braces."""
        query = given.get("query") if isinstance(given, dict) and "file" not in given else None
        if isinstance(query, str) and "{" not in query and PurePosixPath(query).suffix[1:].isalpha():
            return {**given, "query": None, "file": query}
        return given

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.query is None) == (self.file is None):
            raise ValueError("Give one of 'query' and 'file'")
        return self


class Construct(Step):
    """Adds the result of a SPARQL CONSTRUCT over the source's own quads, or replaces them with it."""

    Options = ConstructOptions
    options: ConstructOptions
    reads_others = False

    def extent(self, ctx: Context) -> Extent:
        outline = self._outline(ctx)
        scope: Any = "subject" if outline.is_by_subject else "source"
        if self.options.replace or outline.read is None or outline.written is None:
            return Extent(scope)
        return Extent(scope, terms.among("predicate", outline.read | outline.written))

    def apply(self, quads: str, ctx: Context) -> str:
        from stook_plugins.steps.construct.results import exact, labelled, placed

        outline, engine = self._outline(ctx), ctx.engine
        read = quads if outline.read is None else f"(FROM {quads} WHERE {terms.among('predicate', outline.read)})"
        made = exact(self._run(read, ctx), read, outline, engine)
        made = labelled(made, read, f"{ctx.source}\n{self._query(ctx)}", engine)
        new = placed(f"(FROM {made} ANTI JOIN {quads} USING (subject, predicate, object))", read, ctx)
        kept = f"{quads} SEMI JOIN {made} USING (subject, predicate, object)" if self.options.replace else quads
        return f"SELECT {terms.COLUMNS} FROM {kept} UNION ALL {new}"

    def check(self, ctx: Context) -> Iterable[StookError]:
        self._run(terms.NO_ROWS, ctx)
        return ()

    def _run(self, quads: str, ctx: Context) -> str:
        try:
            query, seconds = self._query(ctx), self.options.timeout
            return plugin.constructing.construct(query, quads, ctx.engine, ctx.prefixes, ctx.base, seconds)
        except StookError as error:
            raise type(error)(f"In the step 'construct': {error.message}", file=self.options.file or "") from None

    def _outline(self, ctx: Context) -> "Outline":
        from stook_plugins.steps.construct.outline import outline

        return outline(self._query(ctx), tuple(ctx.prefixes.items()))

    def _query(self, ctx: Context) -> str:
        if self.options.file is None:
            return self.options.query or ""
        try:
            return ctx.file(self.options.file).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise SettingsError("The query is not in UTF-8. Save it so.", file=self.options.file) from None
