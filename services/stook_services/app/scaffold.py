"""Writes the starter project."""

import shutil
from pathlib import Path

from stook.errors import UsageError

_STARTER = Path(__file__).with_name("starter")


def init(folder: Path) -> list[Path]:
    names = sorted(file.relative_to(_STARTER) for file in _STARTER.rglob("*") if file.is_file())
    for name in names:
        if (folder / name).exists():
            raise UsageError(
                "This exists already, and nothing was written. Choose another folder.",
                file=str(folder / name),
            )
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_STARTER / name, folder / name)
    return [folder / name for name in names]
