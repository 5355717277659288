"""Objects in S3."""

import hashlib
import json
from collections.abc import Generator
from typing import Any

from pydantic import Field

from stook import plugin
from stook.plugin import Context, Document, Fetcher, InputError, Listing, Options
from stook_plugins.fetchers.folders import HIDDEN, WILDCARD, matches


class S3Options(Options):
    location: str = Field(
        pattern=r"^s3://[^/@:]+(/.*)?$", description="s3://BUCKET/ and an object, a folder or a glob."
    )


class S3(Fetcher):
    """An object, a folder or a glob in S3, downloaded again only if the listing has changed."""

    Options = S3Options
    options: S3Options
    schemes = ("s3",)

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document, None, Listing]:
        bucket, objects, named = self._list()
        if (mark := _mark(objects)) == cursor:
            return Listing(complete=False, cursor=cursor)
        for done, (key, found) in enumerate(sorted(objects.items())):
            ctx.progress(done, len(objects))
            document = Document(key, ctx.scratch / f"object-{done}", named=named)
            if ctx.wants(document):
                with self._explained(), (ctx.scratch / f"object-{done}").open("wb") as file:
                    # A set of files must be of one moment, so an object that has changed since the listing fails.
                    file.writelines(bucket.get(found["path"], options={"if_match": found["e_tag"]}))
            yield document
        return Listing(complete=True, cursor=mark)

    def watch(self, ctx: Context) -> str:
        return _mark(self._list(retries=0)[1])

    def _list(self, **patience: int) -> tuple[Any, dict[str, Any], bool]:
        name, _, path = self.options.location.removeprefix("s3://").partition("/")
        parts = [part for part in path.split("/") if part]
        fixed = next((i for i, part in enumerate(parts) if WILDCARD.search(part)), len(parts))
        prefix, pattern = "/".join(parts[:fixed]), parts[fixed:] or ["**"]
        with self._explained():
            bucket = plugin.s3.connect(f"s3://{name}", **patience)
            listed = {each["path"][len(prefix) :].lstrip("/"): each for each in bucket.list(prefix or None).collect()}
            if not listed and prefix and fixed == len(parts) and not path.endswith("/"):
                return bucket, {parts[-1]: bucket.head(prefix)}, True
        folders = {key.rpartition("/")[0] for key in listed} | {""}  # some tools mark one with an empty object
        objects = {
            key: each
            for key, each in listed.items()
            if key not in folders
            and matches(key.split("/"), pattern)
            and not any(part.startswith(HIDDEN) for part in key.split("/"))
        }
        if not objects:  # S3 cannot tell an empty folder from a missing one
            raise InputError(
                "There is no object here. Put the files back, or correct 'from'.", file=self.options.location
            )
        return bucket, objects, False

    def _explained(self) -> Any:
        return plugin.s3.explained(
            lambda cause: InputError(
                f"It cannot be read: {cause}. Check 'from' and the AWS_* variables.", file=self.options.location
            )
        )


def _mark(objects: dict[str, Any]) -> str:
    listing = sorted((key, each["e_tag"], each["size"], str(each["last_modified"])) for key, each in objects.items())
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
