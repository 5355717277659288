"""Completes what is being typed: finds the owners of the names in which each typed word begins a word."""

import re
from collections.abc import Iterator, Sequence

from stook.errors import UsageError
from stook.likeness import forms
from stook.likeness.arrays import strings
from stook_services.app.indexes.index import Index

_LONGEST = 1000
_UNSPACED = re.compile("[\u0e00-\U0010ffff]")
_WINDOW = 8
_MOST_KEYS = 100  # SQLite limits the size of an expression


class Words:
    """Each distinct form is in the full-text table once, under a number that begins with its length."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def create(self) -> None:
        self._index.create(
            "names (form TEXT, owner TEXT, PRIMARY KEY (form, owner))", "forms (form TEXT PRIMARY KEY, number INT)"
        )
        self._index.rows("CREATE INDEX names_by_owner ON names (owner)")
        self._index.rows(
            """CREATE VIRTUAL TABLE words
            USING fts5(keys, form UNINDEXED, tokenize = ascii, prefix = '1 2 3', detail = none, columnsize = 0)"""
        )

    def add(self, names: Sequence[str], owners: Sequence[str]) -> None:
        db, spelled = self._index.db, _forms(names)
        db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", zip(spelled, owners, strict=True))
        new = self._index.rows(
            f"SELECT value FROM {self._index.strings(set(spelled))} WHERE value NOT IN (SELECT form FROM forms)"
        )
        first = self._index.noted("forms") or 0
        numbered = sorted((len(form) << 36 | first + place, form) for place, [form] in enumerate(sorted(new)))
        db.executemany("INSERT INTO forms (number, form) VALUES (?, ?)", numbered)
        db.executemany(
            "INSERT INTO words (rowid, form, keys) VALUES (?, ?, ?)",
            [(number, form, " ".join(_keys(form))) for number, form in numbered],
        )
        self._index.note("forms", first + len(new))

    def remove(self, owners: Sequence[str]) -> None:
        rows, listed = self._index.rows, self._index.strings
        theirs = f"FROM names WHERE owner IN (SELECT value FROM {listed(owners)})"
        spelled = listed({form for [form] in rows(f"SELECT form {theirs}")})
        rows(f"DELETE {theirs}")
        unused = f"FROM forms WHERE form IN (SELECT value FROM {spelled} WHERE value NOT IN (SELECT form FROM names))"
        rows(f"DELETE FROM words WHERE rowid IN (SELECT number {unused})")
        rows(f"DELETE {unused}")

    def owners(self, typed: str) -> Iterator[str]:
        """Each once: by the names that start as was typed, in order, and then by the others, the shortest first."""
        seen = set()
        for [owner] in self._matches(typed):
            if owner not in seen:
                seen.add(owner)
                yield owner

    def _matches(self, typed: str) -> Iterator[tuple[str]]:
        if len(typed) > _LONGEST:
            raise UsageError(f"The text to look for is past the limit of {_LONGEST:,} characters. Give a few words.")
        [form], db = _forms([typed.encode(errors="replace").decode()]), self._index.db
        if form or not typed.strip():
            leading = "SELECT owner FROM names WHERE form >= ?1 AND form < ?1 || char(0x10FFFF) ORDER BY form, owner"
            yield from db.execute(leading, [form])
        if form:
            asked = " ".join(f'"{key}"*' for key in sorted(set(_keys(form)), key=len)[-_MOST_KEYS:])
            for [found] in db.execute("SELECT form FROM words WHERE words MATCH ? ORDER BY rowid", [asked]):
                yield from db.execute("SELECT owner FROM names WHERE form = ? ORDER BY owner", [found])


def _forms(names: Sequence[str]) -> list[str]:
    return list(forms.words(strings(list(names))).to_pylist())


def _keys(form: str) -> list[str]:
    """Scripts that are written without spaces have a word starting anywhere."""
    words = form.split()
    if form.isascii():
        return words
    within = [word[found.start() :][:_WINDOW] for word in words for found in _UNSPACED.finditer(word)]
    return [word for word in words if not _UNSPACED.match(word)] + within
