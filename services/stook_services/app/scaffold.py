"""Writes a new project: the starter, or a draft for a table."""

from pathlib import Path

from stook.errors import UsageError

_STARTER = Path(__file__).with_name("starter")


def init(folder: Path, table: Path | None) -> list[Path]:
    if table is None:
        files = {file.relative_to(_STARTER): file.read_text() for file in sorted(_STARTER.rglob("*")) if file.is_file()}
    else:
        from stook_services.app.drafting import draft

        files = draft(table, folder)
    for name in files:
        if (folder / name).exists():
            raise UsageError(
                "This exists already, and nothing was written. Choose another folder.",
                file=str(folder / name),
            )
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return [folder / name for name in files]
