"""What operations report: the same shapes in Python and behind ``--json``."""

from datetime import datetime
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from stook.errors import HeldError, SyncError, located


class Report(BaseModel):
    model_config = ConfigDict(defer_build=True)


class ProblemReport(Report):
    kind: Literal["source", "document", "value", "ontology"]
    file: str
    line: int | None
    message: str
    count: int


class MatchingReport(Report):
    """Counts of a source's entities, over all its rules."""

    linked: int
    reviews: int
    scored: int  # in this run


class SourceReport(Report):
    """How one run ended. ``added`` and ``removed`` count distinct quads; for a held run, those at stake."""

    name: str
    status: Literal["changed", "unchanged", "held", "failed", "skipped"]
    version: int | None
    added: int
    removed: int
    errors: int
    run: int
    held_because: list[str]
    problems: list[ProblemReport]
    notes: list[str]
    matching: MatchingReport | None = None
    # Only for a source that fills SQL tables, whose ``added`` counts rows.
    updated: int | None = Field(None, exclude_if=lambda count: count is None)

    def after(self, earlier: "SourceReport") -> "SourceReport":
        """One report for two batches of a stream."""
        statuses = [self.status] if self.status == "held" else ["changed", "failed", self.status]
        summed = {name: getattr(earlier, name) + getattr(self, name) for name in ("errors", "problems")}
        if self.status != "held":
            summed |= {"added": earlier.added + self.added, "removed": earlier.removed + self.removed}
        status = next(each for each in statuses if each in (self.status, earlier.status))
        notes = list(dict.fromkeys(earlier.notes + self.notes))
        return self.model_copy(update={**summed, "status": status, "notes": notes})


class PublishReport(Report):
    """What was sent to a target, in statements; or with ``dry_run``, what would be."""

    name: str
    status: Literal["changed", "unchanged", "failed"]
    added: int = 0
    removed: int = 0
    error: str | None = None
    held_because: list[str] = []  # the removals that wait for approval. All else has been sent
    notes: list[str] = []
    dry_run: bool = False
    change: "DiffReport | None" = None  # in a dry run


class SyncReport(Report):
    sources: list[SourceReport]
    targets: list[PublishReport] = []  # the automatic ones; a failure is among the errors too
    dry_run: bool = False
    notes: list[str] = []
    errors: list[str] = []  # those that belong to no source

    @property
    def exit_code(self) -> int:
        if self.errors or any(each.errors or each.status in ("failed", "skipped") for each in self.sources):
            return 1
        is_held = any(each.status == "held" for each in self.sources) or any(each.held_because for each in self.targets)
        return 3 if is_held else 0

    def raise_for_status(self) -> "SyncReport":
        """Raise ``SyncError`` where the command would exit with 1, and ``HeldError`` where with 3."""
        lines = list(self.errors)
        for each in self.sources:
            causes = [located(one.message, one.file, one.line) for one in each.problems[:3]] + each.held_because
            if each.errors or each.status in ("failed", "skipped", "held"):
                lines.append(f"{each.name} ({each.status}): {' '.join(causes or each.notes)}")
        lines += [f"target {each.name} (held): {reason}" for each in self.targets for reason in each.held_because]
        if self.exit_code:
            raise (SyncError if self.exit_code == 1 else HeldError)("\n".join(lines))
        return self


class StageReport(Report):
    name: str
    started: datetime
    finished: datetime | None


class RunReport(Report):
    id: int
    source: str
    kind: str
    status: str
    version: int | None
    added: int
    removed: int
    errors: int
    message: str
    started: datetime
    finished: datetime | None
    stages: list[StageReport]
    parts: tuple[int, int] | None = None  # of the stage that it is in: those that are done, and all
    has_change: bool  # ``diff`` can show one
    held_because: list[str]
    notes: list[str]


class VersionReport(Report):
    source: str
    version: int
    sequence: int
    run: int
    added: int
    removed: int
    quads: int
    rollback_to: int | None
    committed: datetime


class LogReport(Report):
    """Newest first."""

    versions: list[VersionReport]
    runs: list[RunReport]


class StreamStatus(Report):
    offsets: dict[int, int]  # the next to read in each partition
    waiting: int  # the offsets that lay beyond those, when the broker was last asked
    paused: bool


class StreamMessage(Report):
    """A line of a dump. With neither ``value`` nor ``base64``, it is a tombstone."""

    model_config = ConfigDict(extra="forbid")

    lineage: str = "dump"  # offsets compare only within one
    partition: int = Field(0, ge=0, lt=2**31)
    offset: int = Field(ge=0, lt=2**62)
    timestamp: AwareDatetime
    key: str = ""
    media_type: str = ""
    value: str | None = None
    base64: str | None = None  # for a value that is not UTF-8


class SourceStatus(Report):
    name: str
    status: Literal["new", "ok", "running", "held", "failed", "errors", "skipped", "rolled back", "unlisted"]
    version: int | None
    quads: int
    errors: int
    held_run: int | None
    held_because: list[str]
    rolled_back_to: int | None
    reviews: int  # entities whose link is in doubt, as of the last sync
    last_changed: datetime | None
    last_synced: datetime | None  # without an error
    last_run: RunReport | None
    after: list[str]  # the sources that it waits for, is matched against, or finds concepts of
    schedule: str | None
    stream: StreamStatus | None = None


class TargetStatus(Report):
    name: str
    position: int | None
    lag: int | None  # commits that it has yet to apply
    error: str | None = None
    manual: bool = False
    sources: dict[str, int] = {}  # those that it takes, each with the versions that it lacks


class Drift(Report):
    """How a target differs from what Stook has sent it. The examples are N-Quads."""

    name: str
    checked: int = 0  # statements that it should have
    missing: int = 0
    lingering: int = 0  # removed by Stook, and still there
    missing_examples: list[str] = []
    lingering_examples: list[str] = []
    unknown: int = 0  # after a restore: in graphs that others may write to, and not in the record
    unknown_examples: list[str] = []
    repaired: bool = False
    error: str | None = None
    notes: list[str] = []


class VerifyReport(Report):
    artifacts: int
    damage: list[str]
    mended: list[str] = []  # the artifacts that were stored again
    store: Drift | None = None
    targets: list[Drift]
    notes: list[str] = []

    @property
    def exit_code(self) -> int:
        checked = filter(None, [self.store, *self.targets])
        drifts = (each.error or ((each.missing or each.lingering) and not each.repaired) for each in checked)
        return int(bool(self.damage) or any(drifts))


class StatusReport(Report):
    sources: list[SourceStatus]
    targets: list[TargetStatus]
    running: list[RunReport]  # and queued, oldest first
    notes: list[str] = []


class ErrorReport(ProblemReport):
    id: int
    source: str
    run: int
    since: datetime
    dismissed: datetime | None


class ErrorsReport(Report):
    errors: list[ErrorReport]


class CheckReport(Report):
    sources: list[str]
    problems: list[str]
    notes: list[str] = []


class TriggerReport(Report):
    run: int


class FailureReport(Report):
    """The body of an HTTP error."""

    error: str
    exit_code: int
    kind: str | None = Field(default=None, exclude_if=lambda kind: kind is None)  # its class in stook.errors


class MigrationReport(Report):
    before: str | None
    after: str


class Fact(Report):
    """Terms are N-Triples. ``name`` and ``text`` are the predicate and the object as a person would say them."""

    predicate: str
    object: str
    graph: str | None
    name: str
    text: str


class EntityChange(Report):
    term: str
    short: str  # the term under a prefix, where one fits
    label: str | None
    kind: str | None
    change: Literal["added", "removed", "changed", "same"]
    added: list[Fact]
    removed: list[Fact]
    parts: "list[EntityChange]"  # what belongs to it, such as a person's positions
    facts_left_out: int = 0
    parts_left_out: int = 0


class FileChange(Report):
    file: str
    change: Literal["new", "missing", "changed"]
    columns_added: list[str] = []
    columns_removed: list[str] = []
    added: int | None = None  # rows; None for a file that is no table
    removed: int | None = None
    added_rows: list[dict[str, str]] = []
    removed_rows: list[dict[str, str]] = []


class DiffReport(Report):
    source: str | None
    old: str
    new: str
    added: int
    removed: int
    entities: list[EntityChange] = []
    entities_left_out: int = 0
    files: list[FileChange] = []


class Provenance(Fact):
    subject: str
    subject_text: str  # the subject as a person would say it
    documents_left_out: int = 0
    source: str
    documents: list[str]
    version: int  # since which it has stood
    or_earlier: bool = False  # it came before that version, in one that gc has removed
    run: int
    committed: datetime


class Verdict(Report):
    """A curator's word on a pair. ``file`` and ``line`` place it in a spreadsheet."""

    incoming: str
    existing: str
    verdict: Literal["accept", "reject", "withdraw"]
    file: str = ""
    line: int | None = None


class DecisionReport(Report):
    incoming: str
    existing: str
    verdict: Literal["accept", "reject", "withdraw"]
    who: str
    when: datetime


class DecisionsReport(Report):
    decisions: list[DecisionReport]


class FieldReport(Report):
    """The two values that were compared, and what they added to the score."""

    field: str
    incoming: str | None
    existing: str | None
    weight: float


class MatchReport(Report):
    source: str
    incoming: str
    existing: str
    incoming_label: str | None = None
    existing_label: str | None = None
    status: Literal["link", "review"]
    score: float | None  # None for an accepted pair that was never a candidate
    fields: list[FieldReport]
    decision: DecisionReport | None


class ReviewReport(Report):
    reviews: list[MatchReport]
    left_out: int


class StoredDocument(Report):
    key: str
    graph: str | None = None  # the one that it names
    size: int
    hash: str  # SHA-256
    error: str | None  # why it failed


class StoredReport(Report):
    source: str
    stages: list[str]  # those with an output, steps among them, in the order that they ran
    documents: list[StoredDocument]
    notes: list[str]


class WhyReport(Report):
    iri: str
    label: str | None
    minted_for: str | None  # the IRI that its source gives it
    folded: list[str] = []  # the nodes that a step has folded into it
    links: list[MatchReport]  # to it or from it, doubtful ones too
    decisions: list[DecisionReport]  # those that stand
    statements: list[Provenance]
    statements_left_out: int  # after these
    references: list[Provenance]  # statements that point at it
    references_left_out: int


class Hit(Report):
    iri: str
    label: str
    kind: str | None
    short: str  # the IRI under a prefix, where one fits


class SearchReport(Report):
    hits: list[Hit]
    more: bool  # after these


class MapReport(Report):
    quads: int
    problems: list[ProblemReport]
    notes: list[str]


class LinkReport(Report):
    """The counts are of the right table's rows."""

    links: int
    reviews: int
    new: int
    fields: dict[str, str]  # each compared column, and its kind
    notes: list[str]


class PluginReport(Report):
    kind: str
    name: str
    package: str
    version: str | None = None
    summary: str = ""
    options: dict[str, str] = {}
    options_schema: dict[str, Any] = {}  # JSON Schema
    error: str | None = None


class PluginsReport(Report):
    plugins: list[PluginReport]
    broken: dict[str, str]
