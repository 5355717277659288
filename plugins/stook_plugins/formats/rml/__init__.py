"""Tables, JSON, XML and databases, mapped to RDF by RML, R2RML or YARRRML."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from stook import plugin
from stook.plugin import Context, Document, Format, Outcome, Selection, SettingsError, StookError
from stook_plugins.formats.rml.options import RmlOptions

if TYPE_CHECKING:
    from stook_plugins.formats.rml.model import Mapping


class Rml(Format):
    """Tables, JSON, XML and databases, mapped by RML, R2RML or YARRRML."""

    Options = RmlOptions
    options: RmlOptions
    together = True
    _model: "Mapping | None" = None

    def wants(self, document: Document, ctx: Context) -> bool:
        from stook_plugins.formats.rml.sources.finding import is_named

        return any(is_named(document, source) for source in self._mapping(ctx).sources)

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        from stook_plugins.formats.rml.compiling.execution import execute

        self._tell_notes(ctx)
        with self._blaming_the_mapping():
            yield from execute(self._mapping(ctx), documents, self.options, ctx)

    def inputs(self, ctx: Context) -> list[str | Selection]:
        from stook_plugins.formats.rml.sources.finding import inputs

        return inputs(self._mapping(ctx))

    def table(self, document: Document, ctx: Context) -> "plugin.tables.Table | None":
        from stook_plugins.formats.rml.sources.opening import whole_table

        return whole_table(document, self._mapping(ctx), self.options, ctx)

    def check(self, ctx: Context) -> Iterable[StookError]:
        from stook_plugins.formats.rml.compiling.execution import try_out

        try:
            with self._blaming_the_mapping():
                try_out(self._mapping(ctx), ctx)
            self._tell_notes(ctx)
        except StookError as error:
            yield error

    def inspect(self, documents: Sequence[Document], ctx: Context) -> Iterable[StookError]:
        from stook_plugins.formats.rml.sources.inspecting import inspect

        return inspect(self._mapping(ctx), documents, self.options, ctx)

    def _mapping(self, ctx: Context) -> "Mapping":
        if self._model is None:
            from stook_plugins.formats.rml.languages import read

            self._model = read({name: ctx.file(name) for name in self.options.mapping})
        return self._model

    def _tell_notes(self, ctx: Context) -> None:
        for note in self._mapping(ctx).notes:
            ctx.warn(note)

    @contextmanager
    def _blaming_the_mapping(self) -> Iterator[None]:
        from stook_plugins.formats.rml.expressions import MappingError

        try:
            yield
        except MappingError as error:
            raise SettingsError(str(error), file=" or ".join(self.options.mapping)) from None
