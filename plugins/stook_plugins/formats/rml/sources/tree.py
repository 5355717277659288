"""What JSON and XML have in common: any record may lack any field, so a misspelt path can only be suspected."""

from abc import abstractmethod
from collections.abc import Sequence

from stook.plugin import Context, suggest, tables
from stook_plugins.formats.rml.model import Source
from stook_plugins.formats.rml.sources.forms import Form


class Tree(tables.Table):
    forms: list[Form]
    misfit = ""  # once it is loaded: why this seems to be another kind of file than the iterator expects

    def __init__(self, name: str, source: Source, references: list[str], ctx: Context) -> None:
        self.name = name
        self.columns = references
        self._source = source
        self._ctx = ctx

    @property
    def filled_tests(self) -> list[str]:
        """That a record is one, and then that it has a value for each reference."""
        return ["true", *(f"c{i} IS NOT NULL" for i in range(len(self.columns)))]

    def filled_counts(self) -> Sequence[int]:
        counts = ", ".join(f"count(*) FILTER ({test})" for test in self.filled_tests)
        found: Sequence[int] = self._ctx.engine.row(f"FROM {self.load(lambda rows: f'SELECT {counts} FROM {rows}')[0]}")
        return found

    def notes_on_paths(self, counts: Sequence[int]) -> list[str]:
        """Given how many records pass each of ``filled_tests``."""
        if not counts[0]:
            return [f"the iterator {self._source.iterator!r} finds no records."]
        paths = [path for path, count in zip(self.columns, counts[1:], strict=True) if not count]
        fields = self._fields() if paths else []
        return [
            f"no record has a value at {path!r}. {suggest(path.lstrip('$.'), fields) if fields else ''}".strip()
            for path in paths
            if path.lstrip("$.") not in fields
        ]

    @abstractmethod
    def _fields(self) -> list[str]:
        """The names in the first records, if the file has been loaded."""
