"""Sets what a fetch brings against what the source has accepted."""

from stook.artifacts.packs import PackWriter
from stook.artifacts.store import digest
from stook.errors import plural
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed
from stook.project.recipe import Toolset
from stook.proto.v1.runs_pb2 import Entry, Problem
from stook.runs.error_queue import QueuedError
from stook.runs.problems import failed_document, failure_identity


class Inventory:
    """Of two items with one key, the later wins. A dismissed document counts as not having changed."""

    def __init__(
        self,
        accepted: dict[str, Entry],
        queued: list[QueuedError],
        tools: Toolset,
        packs: PackWriter,
        ctx: Context,
    ) -> None:
        self.accepted = accepted
        self.changed: dict[str, Entry] = {}
        self.deleted: set[str] = set()
        self.absent: set[str] = set()
        self.failures: dict[str, Problem] = {}
        self.still_dismissed: list[str] = []
        self.passed_over: set[str] = set()  # the keys of those
        self._seen: set[str] = set()
        self._unwanted: list[str] = []
        self._earlier = {
            each.problem.document: each.problem for each in queued if each.problem.kind == Problem.KIND_DOCUMENT
        }
        self._dismissed = {each.problem.identity for each in queued if each.dismissed}
        self._tools = tools
        self._packs = packs
        self._ctx = ctx

    def wants(self, document: Document) -> bool:
        """The format is not asked again about a document that it has taken, as asking may cost it a parse."""
        known = self.accepted.get(document.key)
        if document.named or (known and known.transformed_by == self._tools.transform_key):
            return True
        wanted = self._tools.format.wants(document, self._ctx)
        if not wanted:
            self._unwanted.append(document.key)
        return wanted

    def take(self, item: Document | Deleted | Failed) -> None:
        key = item.key
        self._seen.add(key)
        self.changed.pop(key, None)
        self.failures.pop(key, None)
        self.deleted.discard(key)
        if isinstance(item, Document):
            self._take_document(item)
        elif isinstance(item, Failed):
            self._take_failure(item)
        elif key in self.accepted:
            self.deleted.add(key)

    def close(self, complete: bool) -> None:
        """Account for the keys that the fetch did not mention."""
        self._packs.flush()
        if complete:
            self.absent = {key for key in self.accepted.keys() - self._seen if not self._is_dismissed(key, "")}
        else:
            for key, problem in self._earlier.items():
                if key in self._seen or self._is_dismissed(key, problem.entry.hash):
                    continue
                if problem.entry.hash:
                    self.changed[key] = problem.entry
                else:
                    self.failures[key] = problem
        if self._unwanted and not self._tools.format.together and (self.changed or self.absent or not self.accepted):
            names = ", ".join(self._unwanted[:5]) + (", ..." if len(self._unwanted) > 5 else "")
            what = plural(len(self._unwanted), "file")
            self._ctx.warn(f"Left out {what} that the format {self._tools.format_name!r} does not read: {names}")

    def _take_document(self, document: Document) -> None:
        key = document.key
        known, earlier = self.accepted.get(key), self._earlier.get(key)
        try:
            # Storing hashes too, so that is all that a new document needs, or one whose size has changed.
            comparable = earlier is not None or (known is not None and known.size == document.size)
            content_hash = digest(document.content) if comparable else None
            if content_hash and self._is_dismissed(key, content_hash):
                return
            if known and known.hash == content_hash:
                return
            stored = earlier.entry if earlier and earlier.entry.hash == content_hash else None
            self.changed[key] = stored or self._packs.add(document)
        except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
            if str(error.filename) != str(document.content):
                raise
            self._take_failure(Failed(key, f"The file cannot be read ({error.strerror})."))

    def _take_failure(self, failed: Failed) -> None:
        if not self._is_dismissed(failed.key, ""):
            failed.message = self._ctx.secrets.redact(failed.message)
            self.failures[failed.key] = failed_document(failed, None, self._tools.transform_key)

    def _is_dismissed(self, key: str, content_hash: str) -> bool:
        identity = failure_identity(key, content_hash, self._tools.transform_key) if self._dismissed else ""
        if identity in self._dismissed:
            self.still_dismissed.append(identity)
            self.passed_over.add(key)
        return identity in self._dismissed
