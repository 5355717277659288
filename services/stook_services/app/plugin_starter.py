"""Writes a new plugin package."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from stook.errors import UsageError, check_choice
from stook.plugin.hooks import API_VERSION
from stook.plugin.host import KINDS, Plugins, kind_name

_TEMPLATES = Path(__file__).with_name("plugin_templates")
_KINDS = {kind_name(kind): kind for kind in KINDS[:-1]}
_LONGEST_NAME = 60


def write_package(kind: str, name: str, folder: Path, plugins: Plugins) -> list[Path]:
    """The prefix keeps the package and its module apart from keywords, the standard library and other kinds."""
    check_choice("kind of plugin", kind := kind.lower() or "''", _KINDS)
    if len(name) > _LONGEST_NAME or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UsageError(
            f"{name!r} cannot be a plugin's name. Write up to {_LONGEST_NAME} letters from a to z and digits, "
            "beginning with a letter, and join words with '-' or '_'."
        )
    for origin in plugins.origins(_KINDS[kind]):
        if origin.name.lower() == name.lower():
            raise UsageError(f"The {origin} has that name already. Choose another.")
    words = ["stook", kind, *re.split("[-_]", name.lower())]
    package, module = "-".join(words), "_".join(words)
    if (root := folder / package).exists() or root.is_symlink():
        raise UsageError("This exists already, and nothing was written. Choose another name.", file=str(root))
    if find_spec(module):
        raise UsageError(f"A module named {module} is installed already. Choose another name.")
    values = {
        "kind": kind,
        "name": name,
        "package": package,
        "module": module,
        "cls": "".join(map(str.capitalize, [*words[2:], kind])),
        "api": str(API_VERSION),
    }

    def filled(template: str) -> str:
        return Template((_TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")).substitute(values)

    values["settings"] = filled(f"{kind}/settings").rstrip()
    files = {
        "README.md": filled("README"),
        "pyproject.toml": filled("pyproject"),
        f"{module}.py": filled(f"{kind}/plugin"),
        f"test_{module}.py": filled(f"{kind}/test"),
    }
    root.mkdir(parents=True)
    for file, content in files.items():
        (root / file).write_text(content, encoding="utf-8")
    return [root / file for file in files]
