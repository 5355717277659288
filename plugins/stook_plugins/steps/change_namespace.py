from collections.abc import Iterable

from pydantic import Field

from stook.plugin import Context, Options, SettingsError, Step, StookError, iri_of, sql


class NamespaceOptions(Options):
    old: str | list[str] = Field(
        [], alias="from", description="Mint for the subjects whose IRIs begin so. Default: those that rules select."
    )
    to: str | None = Field(None, description="The namespace to mint in. Default: BASEindividual/.")


class ChangeNamespace(Step):
    """Mints an IRI in the project's namespace for each entity that no link renames."""

    Options = NamespaceOptions
    when = "after_match"

    def namespace(self, ctx: Context) -> str:
        old = self.options.old
        try:
            new = sql.text(iri_of(self.options.to or f"{ctx.base}individual/", ctx.prefixes))
            starts = [sql.text(iri_of(each, ctx.prefixes)) for each in ([old] if isinstance(old, str) else old)]
        except ValueError as error:
            raise SettingsError(f"In the options of 'change_namespace': {error}.") from None
        chosen = " OR ".join(f"starts_with(iri, {each})" for each in starts)
        return f"CASE WHEN {chosen or f'selected AND NOT starts_with(iri, {new})'} THEN {new} END"

    def check(self, ctx: Context) -> Iterable[StookError]:
        self.namespace(ctx)
        return ()
