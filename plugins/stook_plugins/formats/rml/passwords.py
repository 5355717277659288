"""Takes a database's password out of a mapping, and leaves all else as it is written."""

import json
import re
from urllib.parse import unquote

from stook.plugin import StookError, database_url
from stook_plugins.formats.rml.languages import read
from stook_plugins.formats.rml.model import Mapping

_STAND_IN = "withheld"  # a plain word needs no quotes in any of the languages
# First where a password is announced, as the same word may be the user's name too; then anywhere, as behind an alias.
_PLACES = (rb"((?i:passw(?:or)?d|pwd)\W{1,40}?|:(?=[^\s/]*@))(?:%b)(?!\w)", rb"(?<!\w)()(?:%b)(?!\w)")


def without_passwords(files: dict[str, bytes]) -> dict[str, bytes]:
    """The files that change. They are read again, to prove that they have no password and the same rules."""
    mapping = read(files)
    if not (passwords := _written(mapping)):
        return {}
    spellings = {
        s for each in passwords for s in (each, unquote(each), json.dumps(each)[1:-1], each.replace("'", "''"))
    }
    words = b"|".join(re.escape(each.encode()) for each in sorted(spellings, key=len, reverse=True))
    for place in _PLACES:
        masked = {name: re.sub(place % words, rb"\1" + _STAND_IN.encode(), text) for name, text in files.items()}
        try:
            other = read(masked)
        except StookError:
            continue
        has_rest = re.search(f":{_STAND_IN}@[^/]*@", other.database)  # of a password with a stray @
        if not (_written(other) or has_rest) and list(other.rules) == list(mapping.rules):
            return {name: text for name, text in masked.items() if text != files[name]}
    raise StookError(
        "The database's password cannot be kept out of the stored copy of this mapping. "
        "Remove it there, and give the database's URL in 'from'.",
        file=" or ".join(files),
    )


def _written(mapping: Mapping) -> set[str]:
    found = {*mapping.passwords, *database_url.passwords(mapping.database)}
    return {each for each in found if each not in ("", _STAND_IN) and "${" not in unquote(each)}
