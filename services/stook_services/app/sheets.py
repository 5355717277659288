"""Pairs as a spreadsheet to fill in, and the decisions that come back in it."""

import tempfile
from pathlib import Path

from stook import reports
from stook.errors import InputError, UsageError
from stook.plugin.documents import Document
from stook.project.environment import memory_limit
from stook.runs.decisions import Verdict
from stook.tables.engine import Engine, text
from stook.tables.reader import open_table
from stook_services.app import Destination
from stook_services.app.delivery import FORMULA, delivering

_WORDS: dict[Verdict, str] = {
    "accept": "accept accepted yes y true",
    "reject": "reject rejected no n false",
    "withdraw": "withdraw withdrawn",
}
_VERDICTS = {word: verdict for verdict, words in _WORDS.items() for word in words.split()}


def write(rows: str, output: Destination, engine: Engine) -> int:
    """From rows of the ledgers of links, each with its source and place."""
    fields = engine.rows(
        f"""SELECT field FROM (SELECT unnest(evidence).field AS field, generate_subscripts(evidence, 1) AS place
            FROM {rows})
        GROUP BY field ORDER BY min(place), field"""
    )
    columns = {
        "incoming": "trim(entity, '<>')",
        "existing": "trim(known, '<>')",
        "decision": "NULL",
        "score": "round(score::DOUBLE, 4)",
        "source": _as_text("source"),
    }
    for [field] in fields:
        found = f"[each FOR each IN evidence IF each.field = {text(field)}][1]"
        columns[f"{field} (incoming)"] = _as_text(f"({found}).incoming")
        columns[f"{field} (existing)"] = _as_text(f"({found}).known")
        columns[f"{field} (weight)"] = f"round(({found}).weight::DOUBLE, 2)"
    titles = [engine.row(f"SELECT {_as_text('?')}", [title])[0].replace('"', '""') for title in columns]
    cells = ", ".join(f'{cell} AS "{title}"' for title, cell in zip(titles, columns.values(), strict=True))
    with delivering(output, engine.scratch) as path:
        options = "FORMAT csv, HEADER, COMPRESSION none, USE_TMP_FILE false"
        count: int = engine.row(f"COPY (SELECT {cells} FROM {rows} ORDER BY place) TO {text(str(path))} ({options})")[0]
    return count


def read(path: Path) -> list[reports.Verdict]:
    """The rows whose decision is filled in."""
    name = str(path)
    if not path.is_file():
        raise UsageError("There is no such file. 'stook review export FILE' writes one to fill in.", file=name)
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch), memory_limit()) as engine:
        table = open_table(
            engine, Document(name, path).file(engine.scratch), name, ["incoming", "existing", "decision"]
        )
        rows = table.with_lines() or f"(SELECT *, NULL AS line FROM {table.load()[0]})"
        filled = engine.rows(f"SELECT c0, c1, trim(c2), line FROM {rows} WHERE trim(c2) <> '' ORDER BY line")
    verdicts = []
    for incoming, existing, word, line in filled:
        if word.lower() not in _VERDICTS:
            problem = f"The decision {word!r} is none of accept, reject and withdraw. Write one of them, or nothing."
        elif not (incoming and existing):
            problem = "A decision needs both 'incoming' and 'existing'. Fill them in."
        else:
            verdict = _VERDICTS[word.lower()]
            verdicts.append(
                reports.Verdict(incoming=incoming, existing=existing, verdict=verdict, file=name, line=line)
            )
            continue
        raise InputError(f"{problem} Nothing was recorded.", file=name, line=line)
    return verdicts


def _as_text(cell: str) -> str:
    return rf"regexp_replace({cell}, '{FORMULA}', '\1''\2', 'g')"
