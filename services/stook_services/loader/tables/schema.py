"""Tables as the database describes them. Only names that come from here ever reach its SQL."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from stook.errors import InputError, suggest
from stook_services.loader.tables.kinds import Kind, of


@dataclass(frozen=True)
class Column:
    name: str
    type: str = "text"
    kind: Kind = Kind(is_text=True)  # noqa: RUF009 (it is frozen)
    nullable: bool = True
    has_default: bool = False
    is_computed: bool = False

    def form(self, value: str) -> str:
        return of(self.kind.form, value)


@dataclass(frozen=True)
class ForeignKey:
    columns: list[str]
    schema: str | None
    parent: str
    parent_columns: list[str]


@dataclass(frozen=True)
class Check:
    name: str
    condition: str
    columns: list[str]


@dataclass
class Table:
    name: str
    schema: str | None
    columns: dict[str, Column]
    primary_key: list[str] = field(default_factory=list)
    unique_keys: list[list[str]] = field(default_factory=list)  # the primary one first
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    indexed: set[str] = field(default_factory=set)  # the columns that lead an index
    alters_rows: bool = False  # a trigger or a policy may change or hide what is written
    takes_copy: bool = True
    settles_conflicts: bool = False  # by SQLite's ON CONFLICT, which may delete the stored row

    @property
    def place(self) -> tuple[str | None, str]:
        return self.schema, self.name

    def column(self, name: str, wanted_by: str) -> Column:
        if (found := spelled(name, self.columns)) is None:
            problem = f"{wanted_by} names the column {name!r}, which the table {self.name!r} lacks."
            raise InputError(f"{problem} {suggest(name, self.columns)}")
        return self.columns[found]

    def referred_to(self, key: ForeignKey) -> list[Column]:
        """SQLite lets a key spell them in another case, or leave them out."""
        return [self.column(name, "A foreign key") for name in key.parent_columns or self.primary_key]


def spelled(name: str, names: Iterable[str]) -> str | None:
    """The one of these names that is meant: the same, or else the only one that differs just in case and spaces."""
    alike = {each for each in names if _folded(each) == _folded(name)}
    return name if name in alike else alike.pop() if len(alike) == 1 else None


def _folded(name: str) -> str:
    return "_".join(name.split()).casefold()
