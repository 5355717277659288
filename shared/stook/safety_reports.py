"""What ``backup``, ``restore`` and ``gc`` report."""

from datetime import datetime

from stook.reports import Report


class BackupReport(Report):
    """What a backup holds."""

    made: datetime
    release: str  # of the Stook that made it
    versions: dict[str, int]  # each source's present one
    files: list[str]
    artifacts: int
    notes: list[str]


class OldVersion(Report):
    source: str
    version: int
    kept_because: str | None = None


class GcReport(Report):
    """What was removed; in a dry run, what would be."""

    dry_run: bool
    versions: list[OldVersion]
    spared: list[OldVersion]  # older than ``keep`` asks for, and still needed
    runs: int
    artifacts: int
    freed_bytes: int
    kept_bytes: int
