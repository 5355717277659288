from collections.abc import Iterable
from typing import Self

from pydantic import AliasChoices, Field, model_validator

from stook.plugin import Context, Extent, Options, SettingsError, Step, StookError, sql, terms
from stook_plugins.steps.naming import Names, iris, within
from stook_plugins.steps.replacing import replaced


class QualifyOptions(Options):
    predicate: Names = Field(
        [], validation_alias=AliasChoices("predicate", "predicates"), description="Those whose literals are edited."
    )
    text: str | None = Field(None, description="Replace a literal that is exactly this.")
    regex: str | None = Field(None, description="Replace each match of this within a literal.")
    value: str | None = Field(None, description="The replacement. After 'regex', $1 is the first group.")
    drop_predicates: Names = Field([], description="Drop the triples whose predicate begins so.")
    drop_resources: Names = Field([], description="Drop the triples whose subject or object is an IRI that begins so.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        given = bool(self.predicate), (self.text is None) != (self.regex is None), self.value is not None
        is_begun = any(given) or self.text is not None
        if not all(given) and (is_begun or not (self.drop_predicates or self.drop_resources)):
            raise ValueError(
                "To replace, give 'predicate', 'value' and one of 'text' and 'regex'. "
                "To drop, give 'drop_predicates' or 'drop_resources'"
            )
        return self


class Qualify(Step):
    """Replaces text in literals, and drops triples by namespace."""

    Options = QualifyOptions
    options: QualifyOptions
    reads_others = False

    def extent(self, ctx: Context) -> Extent:
        return Extent("subject", f"{self._is_dropped(ctx)} OR {self._is_edited(ctx)}")

    def apply(self, quads: str, ctx: Context) -> str:
        options, kept = self.options, f"(FROM {quads} WHERE NOT {self._is_dropped(ctx)})"
        if options.value is None:
            return f"FROM {kept}"
        if options.regex is None:
            new = f"if(old = {sql.text(options.text or '')}, {sql.text(options.value)}, old)"
        else:
            try:
                new = replaced("old", options.regex, options.value, ctx.engine)
            except ValueError as error:
                raise SettingsError(f"In the options of 'qualify': {error}") from None
        kind = """regexp_extract(object, '[^"]*$')"""
        return f"""SELECT document, graph, subject, predicate,
            if(new = old, object, {terms.quoted("new")} || {kind}) AS object
            FROM (SELECT *, {new} AS new FROM (SELECT *, {terms.plain_text("object")} AS old FROM {kept}))"""

    def check(self, ctx: Context) -> Iterable[StookError]:
        self.extent(ctx)
        self.apply(terms.NO_ROWS, ctx)
        return ()

    def _is_edited(self, ctx: Context) -> str:
        predicates = (f"<{each}>" for each in iris("qualify", self.options.predicate, ctx))
        return f"""({terms.among("predicate", predicates)} AND starts_with(object, '"'))"""

    def _is_dropped(self, ctx: Context) -> str:
        predicates = iris("qualify", self.options.drop_predicates, ctx)
        resources = iris("qualify", self.options.drop_resources, ctx)
        return f"({within('predicate', predicates)} OR {within('subject', resources)} OR {within('object', resources)})"
