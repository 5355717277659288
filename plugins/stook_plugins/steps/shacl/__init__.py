"""Validation by SHACL: https://www.w3.org/TR/shacl/"""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

from stook.plugin import Context, Failed, Options, PluginError, ProjectFile, Step, StookError, Unverified, listed

if TYPE_CHECKING:
    from stook_plugins.steps.shacl.shapes import Shapes


class ShaclOptions(Options):
    shapes: Annotated[list[ProjectFile], BeforeValidator(listed)] = Field(
        min_length=1, description="The RDF file of the shapes, or several."
    )


class Shacl(Step):
    """Fails each document that violates SHACL shapes."""

    Options = ShaclOptions
    reads_others = False

    def verify(self, given: Unverified, ctx: Context) -> Iterable[Failed]:
        shapes = self._shapes(ctx)
        from stook_plugins.steps.shacl.documents import validate

        return validate(shapes, given, ctx)

    def check(self, ctx: Context) -> Iterable[StookError]:
        try:
            self._shapes(ctx)
        except StookError as error:
            yield error

    def _shapes(self, ctx: Context) -> "Shapes":
        if not find_spec("pyshacl"):
            raise PluginError("The step 'shacl' needs pySHACL. Install it with: pip install 'stook[shacl]'")
        from stook_plugins.steps.shacl.shapes import read

        shapes = read({name: ctx.file(name) for name in self.options.shapes}, ctx)
        for note in shapes.notes:
            ctx.warn(note)
        return shapes
