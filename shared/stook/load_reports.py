"""What a load of files into SQL tables reports."""

from typing import Literal

from pydantic import Field

from stook.errors import plural
from stook.reports import Report


class RowReport(Report):
    line: int
    outcome: Literal["present", "repeated", "conflicting", "updated", "rejected"]
    reason: str


class FileLoadReport(Report):
    """Each of the ``rows`` is loaded, present, repeated, conflicting or rejected. For properties, each counts as one.

    ``updated`` counts those of the conflicting ones that replaced stored values. Of a failed file, nothing is written.
    """

    file: str
    table: str = ""
    status: Literal["loaded", "failed", "skipped"] = "loaded"
    rows: int = 0
    loaded: int = 0
    withheld: int = 0  # of a file that failed, the rows that have no other outcome
    present: int = 0
    repeated: int = 0
    conflicting: int = 0
    updated: int = 0
    rejected: int = 0
    error: str | None = None
    line: int | None = None  # of the error
    problems: list[RowReport] = Field(default_factory=list)  # the first rejected and conflicting rows
    notes: list[str] = Field(default_factory=list)

    @property
    def account(self) -> str:
        counts = {
            "withheld" if self.withheld else "loaded": self.withheld or self.loaded,
            "already present": self.present,
            "repeated in the file": self.repeated,
            "conflicting": self.conflicting,
            "rejected": self.rejected,
        }
        parts = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count or word == "loaded")
        return f"{plural(self.rows, 'row')}: {parts}" + (f" ({self.updated:,} updated)" if self.updated else "")


class LoadReport(Report):
    """The files, in the order in which they were loaded."""

    files: list[FileLoadReport]
    dry_run: bool

    @property
    def exit_code(self) -> int:
        return int(any(each.status != "loaded" or each.rejected for each in self.files))
