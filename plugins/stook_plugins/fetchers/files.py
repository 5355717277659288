"""Local files."""

from collections.abc import Generator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import Field

from stook.plugin import Context, Document, Failed, Fetcher, InputError, Listing, Options
from stook_plugins.fetchers.folders import WILDCARD, key_of, walk
from stook_plugins.fetchers.stillness import mark_of, once_still


class FilesOptions(Options):
    location: str = Field(min_length=1, description="A file, a folder or a glob, relative to stook.yaml.")


class Files(Fetcher):
    """A file, a folder with its subfolders, or a glob. Hidden files are left out."""

    Options = FilesOptions
    options: FilesOptions
    schemes = ("file",)

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document | Failed, None, Listing]:
        items = self._list(ctx)
        if not items:
            ctx.warn(f"There are no files in {self.options.location}.")
        for done, item in enumerate(once_still(items, ctx) if ctx.is_watched else items):
            ctx.progress(done, len(items))
            yield item
        return Listing(complete=True)

    def peek(self, ctx: Context) -> list[Document]:
        try:
            return [item for item in self._list(ctx) if isinstance(item, Document) and ctx.wants(item)]
        except InputError:  # the files may yet arrive
            return []

    def watch(self, ctx: Context) -> str | None:
        """Polls, as change events come neither from network drives nor through the links of a ConfigMap."""
        return mark_of(self._list(ctx))

    def _list(self, ctx: Context) -> list[Document | Failed]:
        assert ctx.folder is not None
        location = self.options.location
        written = Path(unquote(urlsplit(location).path) if location.startswith("file://") else location).expanduser()
        path = ctx.folder / written
        if path.is_file():
            return [Document(key_of(path.name), path, named=True)]
        pattern = ["**", "*"]
        wild = [i for i, part in enumerate(written.parts) if WILDCARD.search(part)]
        if wild and not path.is_dir():
            path, pattern = ctx.folder.joinpath(*written.parts[: wild[0]]), list(written.parts[wild[0] :])
        if not path.is_dir():
            raise InputError(
                "There is no such file or folder. Put it back, or correct 'from'; paths are relative to stook.yaml.",
                file=location,
            )
        items = {item.key: item for item in walk(str(path), "", pattern + ["*"] * (pattern[-1] == "**"), ())}
        if not items and path != ctx.folder / written:
            raise InputError("No file matches this pattern. Put the files back, or correct 'from'.", file=location)
        return [items[key] for key in sorted(items)]
