"""Sets what a fetch brings against what the source has accepted."""

from collections.abc import Callable, Iterable

from stook.artifacts.packs import PackWriter, are_alike, described
from stook.artifacts.store import digest
from stook.errors import InputError, plural
from stook.plugin.context import Context
from stook.plugin.documents import Deleted, Document, Failed
from stook.project.recipe import Toolset
from stook.proto.v1.runs_pb2 import Batch, Entry, Problem
from stook.runs.error_queue import QueuedError
from stook.runs.problems import failed_document, failure_identity


class Inventory:
    """Of two items with one key, the later wins. A dismissed failure is passed over, as if nothing had changed."""

    def __init__(
        self, accepted: dict[str, Entry], queued: list[QueuedError], tools: Toolset, packs: PackWriter, ctx: Context
    ) -> None:
        self.accepted = accepted
        self.changed: dict[str, Entry] = {}
        self.deleted: set[str] = set()
        self.absent: set[str] = set()
        self.failures: dict[str, Problem] = {}
        self.passed_over: dict[str, str] = {}  # the identities of dismissed failures, by key
        self.is_sound: Callable[[str], bool] = lambda _: True  # whether an artifact may stand for a document again
        self._seen: set[str] = set()
        self._unwanted: dict[str, None] = {}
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
        if document.named or (known and not known.named and known.transformed_by == self._tools.transform_key):
            return True
        wanted = self._tools.format.wants(document, self._ctx)
        if not wanted:
            self._unwanted[document.key] = None
        return wanted

    def take(self, item: Document | Deleted | Failed | Entry, content_hash: str = "") -> Entry | None:
        """Gives a document's entry. ``content_hash`` is that of a failure that has bytes, such as a damaged archive."""
        key = item.key
        self._seen.add(key)
        self.changed.pop(key, None)
        self.failures.pop(key, None)
        self.deleted.discard(key)
        if isinstance(item, Document):
            return self._take_document(item)
        if isinstance(item, Entry):
            return self._take_entry(item)
        if isinstance(item, Failed):
            self._take_failure(item, content_hash)
        elif key in self.accepted:
            self.deleted.add(key)
        return None

    def leave(self, keys: Iterable[str]) -> None:
        """Let these documents stay as they were accepted, whatever has come for them so far."""
        for key in keys:
            self._seen.add(key)
            self.changed.pop(key, None)
            self.deleted.discard(key)

    def replay(self, batches: Iterable[Batch], failures: Iterable[Problem]) -> None:
        """Take again what an earlier fetch found, whether or not that was committed."""
        for problem in failures:
            self.take(Failed(problem.document, problem.message, problem.line), problem.entry.hash)
        for batch in batches:
            for entry in batch.documents:
                self._seen.add(entry.key)
                self._take_entry(entry)
            for key in batch.deleted:
                self.take(Deleted(key))
            self.absent.update(self.accepted.keys() & batch.absent)

    def has_only(self, names: set[str]) -> bool:
        """Whether the fetch met nothing but files of these names."""
        return all(key.rpartition("/")[2] in names for key in self._seen)

    def close(self, complete: bool, kept: Iterable[str] = (), *, trusted: bool = False) -> None:
        """Account for the keys that the fetch did not mention. What a ``trusted`` listing lacks has not just failed."""
        self._packs.flush()
        self._seen.update(kept)
        if complete:
            self.absent = self.accepted.keys() - self._seen
        else:
            for key in self._earlier.keys() - self._seen - self.absent:
                problem = self._earlier[key]
                if problem.entry.artifact:
                    self._take_entry(problem.entry)
                else:
                    self._take_failure(Failed(key, problem.message, problem.line), problem.entry.hash)
        for key in () if trusted else self.absent:
            self._pass_over(key, "")
        # What a folder or an archive held stays for as long as its failure is passed over.
        containers = tuple("" if key == "./" else key.removesuffix("/") + "/" for key in self.passed_over)
        self.absent = {key for key in self.absent - self.passed_over.keys() if not key.startswith(containers)}
        if self._unwanted and not self._tools.format.together and (self.changed or self.absent or not self.accepted):
            names = ", ".join(list(self._unwanted)[:5]) + (", ..." if len(self._unwanted) > 5 else "")
            what = f"{plural(len(self._unwanted), 'file')} that the format {self._tools.format_name!r} does not read"
            if not (self._seen or self.accepted):
                advice = "Set 'format': for tables, {use: rml, mapping: FILE}."
                raise InputError(f"There is nothing but {what}: {names}. {advice}")
            self._ctx.warn(f"Left out {what}: {names}")

    def _take_document(self, document: Document) -> Entry | None:
        key = document.key
        earlier = [self.accepted.get(key), self._earlier[key].entry if key in self._earlier else None]
        try:
            # Storing hashes too, so a document of a new size is read only for that.
            stored = [entry for entry in earlier if entry and entry.artifact and entry.size == document.size]
            content_hash = digest(document.content) if stored else None
            same = next((entry for entry in stored if entry.hash == content_hash), None)
            if same and self.is_sound(same.artifact):
                return self._take_entry(described(document, same.hash, same.artifact, same.size))
            self.changed[key] = self._packs.add(document)
        except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
            if str(error.filename) != str(document.content):
                raise
            self._take_failure(Failed(key, f"The file cannot be read ({error.strerror})."), "")
        return self.changed.get(key)

    def _take_entry(self, entry: Entry) -> Entry:
        if not self._pass_over(entry.key, entry.hash) and not are_alike(entry, self.accepted.get(entry.key)):
            self.changed[entry.key] = entry
        return entry

    def _take_failure(self, failed: Failed, content_hash: str) -> None:
        if not self._pass_over(failed.key, content_hash):
            failed.message = self._ctx.secrets.redact(failed.message)
            self.failures[failed.key] = failed_document(failed, Entry(hash=content_hash), self._tools.transform_key)

    def _pass_over(self, key: str, content_hash: str) -> bool:
        """Pass a document over if its failure with this content was dismissed, and say whether it was."""
        identity = failure_identity(key, content_hash, self._tools.transform_key) if self._dismissed else ""
        if identity in self._dismissed:
            self.passed_over[key] = identity
        return identity in self._dismissed
