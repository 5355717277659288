"""Bibliographic records, to VIVO-ISF."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from stook import plugin
from stook.plugin import Context, Deleted, Document, Failed, Format, InputError, Options, Outcome, QuadQuery

if TYPE_CHECKING:
    from stook_plugins.formats.works.model import Work


def _namespace(written: str) -> str:
    if not plugin.is_iri(f"{written}x"):
        raise ValueError("Write the start of an IRI, such as https://example.edu/individual/")
    return written


class WorksOptions(Options):
    namespace: Annotated[str, AfterValidator(_namespace)] | None = Field(
        None, description="What the IRIs of works, authors and journals begin with. Default: BASEindividual/."
    )


class _Works(Format):
    Options = WorksOptions
    options: WorksOptions
    splits_purely = True

    def wants(self, document: Document, ctx: Context) -> bool:
        return plugin.plain_name(document.name).lower().endswith(".xml")

    @abstractmethod
    def read(self, document: Document) -> "Work": ...

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        import msgspec

        from stook_plugins.formats.works import vivo

        path, encode, longest = ctx.engine.new_file(), msgspec.json.Encoder().encode, 0
        with path.open("wb", buffering=1 << 20) as file:
            for done, document in enumerate(documents):
                try:
                    longest = max(longest, file.write(encode(self.read(document)) + b"\n"))
                except InputError as error:
                    yield Failed(document.key, error.message)  # a line of the record is no line of the user's file
                if not done % 1000:
                    ctx.progress(done, len(documents))
        namespace = self.options.namespace or f"{ctx.base}individual/"
        yield QuadQuery(vivo.quads(path, longest, namespace, ctx))


class PubMed(_Works):
    """PubMed's XML, article by article, to VIVO-ISF: efetch replies, baseline files and update files."""

    def split(self, document: Document, ctx: Context) -> Iterable[Document | Deleted]:
        from stook_plugins.formats.works.article_sets import articles

        return articles(document)

    def read(self, document: Document) -> "Work":
        from stook_plugins.formats.works import pubmed

        return pubmed.read(document)


class OaiDc(_Works):
    """Dublin Core records of OAI-PMH, one by one, to VIVO-ISF."""

    def split(self, document: Document, ctx: Context) -> Iterable[Document | Deleted]:
        from stook_plugins.formats.works.oai_replies import records

        return records(document)

    def read(self, document: Document) -> "Work":
        from stook_plugins.formats.works import dublin_core

        return dublin_core.read(document)
