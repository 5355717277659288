from collections.abc import Iterable

from pydantic import Field

from stook.plugin import Context, Options, Step, StookError, sql, terms
from stook_plugins.steps.naming import iris

_TEXTS_AT_ONCE = 32 << 20  # bytes


class AnnotateStepOptions(Options):
    text: str | list[str] = Field(description="The predicates whose values are read.")
    predicate: str = Field(description="The predicate from the subject of a text to each concept in it.")
    ontologies: str | list[str] = Field([], description="Acronyms. Default: all.")
    exact: bool = Field(False, description="Match as the NCBO Annotator does.")
    nested: bool = Field(False, description="Keep the mentions inside longer ones.")
    semantic_types: list[str] = Field([], description="Only concepts of these UMLS types or groups.")
    skip_negated: bool = Field(False, description="Leave out mentions such as 'no seizures'.")


class Annotate(Step):
    """Links the subjects of texts to the ontology concepts that those mention."""

    Options = AnnotateStepOptions
    scope = "subject"

    def apply(self, quads: str, ctx: Context) -> str:
        options, engine = self.options, ctx.engine
        predicate, read = self._predicates(ctx)
        said = f"""(FROM {quads} WHERE predicate IN ({", ".join(read)}) AND starts_with(object, '"'))"""
        texts, _ = engine.table(
            f"""SELECT object, row_number() OVER () AS id,
                sum(strlen(object)) OVER (ROWS UNBOUNDED PRECEDING) // {_TEXTS_AT_ONCE} AS batch
            FROM (SELECT DISTINCT object FROM {said})"""
        )
        found = []
        for [batch] in engine.rows(f"SELECT DISTINCT batch FROM {texts} UNION SELECT 0"):
            given = engine.arrow(f"SELECT id, {terms.plain_text('object')} AS text FROM {texts} WHERE batch = {batch}")
            mentions = ctx.annotate(
                given["text"],
                ontologies=_listed(options.ontologies),
                negation=options.skip_negated,
                **options.model_dump(include={"exact", "nested", "semantic_types"}),
            )
            mentions = mentions.append_column("id", given["id"].take(mentions["text"]))
            found.append(f"FROM {engine.from_arrow(mentions.select(['id', 'iri', 'negated']))}")
        return f"""FROM {quads} UNION ALL SELECT DISTINCT document, graph, subject, {predicate}, '<' || iri || '>'
            FROM ({sql.union_all(found)}) JOIN {texts} USING (id) JOIN {said} USING (object) WHERE NOT negated"""

    def check(self, ctx: Context) -> Iterable[StookError]:
        self._predicates(ctx)
        return ()

    def _predicates(self, ctx: Context) -> tuple[str, list[str]]:
        names = [self.options.predicate, *_listed(self.options.text)]
        written, *read = (sql.text(f"<{iri}>") for iri in iris("annotate", names, ctx))
        return written, read or ["NULL"]


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
