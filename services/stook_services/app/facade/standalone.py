"""The operations that need no project."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stook import reports
from stook.plugin.host import Plugins
from stook_services.app.facade.opened import DEFAULT_LIMIT, Destination

if TYPE_CHECKING:
    from stook.load_reports import FileLoadReport, LoadReport
    from stook.results import Links
    from stook_services.app.linking import TableLike


class Standalone:
    @staticmethod
    def init(folder: str | PathLike[str] = ".", table: str | PathLike[str] | None = None) -> list[Path]:
        """Write a small working project, or draft one for a table, and return its files."""
        from stook_services.app.scaffold import init

        return init(Path(folder), None if table is None else Path(table))

    @staticmethod
    def map(
        mapping: str | PathLike[str] | Sequence[str | PathLike[str]],
        output: Destination,
        *,
        base: str | None = None,
        folder: str | PathLike[str] | None = None,
        database: str | None = None,
        **options: Any,
    ) -> reports.MapReport:
        """Run a mapping on the files in a folder, or beside it. ``options`` are those of its format."""
        from stook_services.app.mapping import run_mapping
        from stook_services.app.translating import is_stylesheet, run_stylesheet

        files = list(map(Path, [mapping] if isinstance(mapping, str | PathLike) else mapping))
        if is_stylesheet(files[0]):
            return run_stylesheet(files, output, base, str(folder or ""), database or "", options)
        return run_mapping(files, output, base, Path(folder or files[0].parent), database or "", options)

    @staticmethod
    def link(
        left: "TableLike",
        right: "TableLike",
        output: Destination | None = None,
        *,
        review: Destination | None = None,
        one_to_one: bool = False,
    ) -> "Links":
        """Link the rows of the right table to those of the left, on the columns that they share.

        Each is a file, a table of Arrow, pandas or Polars, or a list of dictionaries, and has a column ``id``.
        """
        from stook_services.app.linking import link_tables

        return link_tables(left, right, output, review, one_to_one)

    @staticmethod
    def load(
        database: str,
        path: str | PathLike[str],
        *,
        output: str | PathLike[str] | None = None,
        dry_run: bool = False,
        on_file: Callable[["FileLoadReport"], None] = lambda _: None,
        **options: Any,
    ) -> "LoadReport":
        """Load a file, or a folder's files, into SQL tables. ``options`` are those of a source's ``into``."""
        from stook_services.app.loading import load

        return load(database, Path(path), options, Path(output) if output else None, dry_run, on_file)

    @staticmethod
    def diff_files(
        old: str | PathLike[str],
        new: str | PathLike[str],
        *,
        patch: Destination | None = None,
        limit: int | None = DEFAULT_LIMIT,
    ) -> reports.DiffReport:
        """Compare two RDF files, tables or folders. With ``patch``, write the change there too."""
        from stook_services.app.diffs.files import diff_files

        return diff_files(Path(old), Path(new), patch, limit)

    @staticmethod
    def plugins() -> reports.PluginsReport:
        """The installed plugins with their options, and the packages that do not load."""
        from stook_services.app.plugins import installed_plugins

        return installed_plugins(Plugins())

    @staticmethod
    def schema() -> dict[str, Any]:
        """The JSON Schema of ``stook.yaml``, with the options of the installed plugins."""
        from stook_services.app.plugins import settings_schema

        return settings_schema(Plugins())

    @staticmethod
    def new_plugin(kind: str, name: str, folder: str | PathLike[str] = ".") -> list[Path]:
        """Write a package with a working plugin and its test under a folder, and return its files."""
        from stook_services.app.plugin_starter import write_package

        return write_package(kind, name, Path(folder), Plugins())
