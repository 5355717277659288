from collections.abc import Iterable

from pydantic import Field

from stook.plugin import Context, Options, Step, StookError, listed, sql
from stook_plugins.steps.naming import iris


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
        names = [self.options.to or f"{ctx.base}individual/", *listed(self.options.old)]
        new, *starts = map(sql.text, iris("change_namespace", names, ctx))
        chosen = " OR ".join(f"starts_with(iri, {each})" for each in starts)
        return f"CASE WHEN {chosen or f'selected AND NOT starts_with(iri, {new})'} THEN {new} END"

    def check(self, ctx: Context) -> Iterable[StookError]:
        self.namespace(ctx)
        return ()
