"""The mapping files of GOBii's Intermediate File Loader. What they name is looked up in the schema, never run."""

from collections.abc import Mapping
from dataclasses import dataclass

from stook.errors import InputError
from stook_services.loader.tables.schema import spelled


@dataclass(frozen=True)
class NameRule:
    place: str
    file_columns: list[str]
    output: str
    table: str
    columns: list[str]
    id: str


@dataclass(frozen=True)
class PairRule:
    """The files of this extension add a key and a value to a JSON column of rows that exist."""

    key: str
    value: str
    table: str
    id: str
    column: str


class Maps:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files

    def names(self, extension: str) -> list[NameRule]:
        rules = []
        for place, fields in self._lines(f"{extension}.nmap", 5, 6):
            given, columns = ([name.strip() for name in fields[i].split(",")] for i in (0, 3))
            if len(given) != len(columns):
                raise InputError(f"{place} pairs {len(given)} of the file's columns with {len(columns)} of the table.")
            rules.append(NameRule(place, given, fields[1], fields[2], columns, fields[4]))
        return rules

    def key(self, extension: str) -> list[tuple[str, str]]:
        """Each column as the file and the table call it. The table knows its type better than the third field."""
        return [(fields[0], fields[1]) for _, fields in self._lines(f"{extension}.dupmap", 2, 3)]

    def pairs(self, extension: str) -> PairRule | None:
        rules = {fields[0]: PairRule(*fields[1:]) for _, fields in self._lines("kvp.map", 6, 6)}
        return rules.get(spelled(extension, rules) or "")

    def check(self) -> None:
        """Raises InputError for the first line that is malformed."""
        self.pairs("")
        for name in sorted(self._files):
            self.names(extension := name.rpartition(".")[0])
            self.key(extension)

    def _lines(self, name: str, least: int, most: int) -> list[tuple[str, list[str]]]:
        content = self._files.get(spelled(name, self._files) or "", b"").decode("utf-8-sig", "replace")
        found = []
        for number, line in enumerate(content.splitlines(), 1):
            if line.strip() and not line.startswith("#"):
                place, fields = f"{name}, line {number},", [field.strip() for field in line.rstrip().split("\t")]
                if not least <= len(fields) <= most or not all(fields[:least]):
                    raise InputError(f"{place} needs {most} fields with tabs between them, and has {len(fields)}.")
                found.append((place, fields))
        return found
