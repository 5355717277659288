"""Drafts a project and its mapping from a table."""

import json
import os
import re
import tempfile
from itertools import combinations
from pathlib import Path
from urllib.parse import quote

from stook.errors import InputError, UsageError
from stook.plugin.documents import Document, plain_name
from stook.project.environment import memory_limit
from stook.tables import values
from stook.tables.engine import Engine
from stook.tables.reader import open_table

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(u?u?id|key|code|number|no|nr|doi|orcid|is[sb]n|identifier)$|^id[\W_])|[a-z]I[dD]$"
)
_COUNTER = re.compile(r"(?i)#|n|nr|no\.?|unnamed.*|(row|line|index|idx|seq|record)[\W_]*(id|no\.?|nr|num|number)?")
_LABEL = re.compile(r"(?i)(full[\W_]*)?name|title|label")
_MOST_COMBINED = 8  # columns, of which keys of two and three are tried

_SETTINGS = """# Change the base to an address of your own before you publish.
base: https://example.org/

sources:
  {name}:
    from: {file}
    format: {{use: rml, mapping: {name}.yarrrml.yml}}
"""
_MAPPING = """prefixes:
  entity: https://example.org/{iri}/
  term: https://example.org/ns#

mappings:
  {name}:
    sources: [[{source}]]
    {subject}
    po:
      - [a, term:{type}]
{pairs}
"""


def draft(file: Path, folder: Path) -> dict[Path, str]:
    """The table stays where it is, so that its next export is what the next sync reads."""
    if not file.is_file():
        raise UsageError("There is no such file.", file=str(file))
    name = re.sub(r"\W+", "_", Path(plain_name(file.name)).stem).strip("_").lower()[:90] or "table"
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch), memory_limit()) as engine:
        table = open_table(engine, Document(file.name, file).file(engine.scratch), str(file), every_column=True)
        if twice := next((each for each in table.columns if table.columns.count(each) > 1), None):
            raise InputError(
                f"The header has two columns named {twice!r}. Give each a name of its own.", file=str(file)
            )
        rows, _ = table.load()
        key = _key(table.columns, rows, engine)
        datatypes = [
            "" if _IDENTIFIER.search(title) else _datatype(f"c{i}", rows, engine)
            for i, title in enumerate(table.columns)
        ]
    pairs = [f"[rdfs:label, {_quoted(_reference(title))}]" for title in filter(_LABEL.fullmatch, table.columns)][:1]
    for title, term, datatype in zip(table.columns, _terms(table.columns), datatypes, strict=True):
        pairs.append(f"[term:{term}, {_quoted(_reference(title))}{datatype and f', xsd:{datatype}'}]")
    subject = "# No columns tell all rows apart, so each row is a blank node. Add 's:' once the table has a key."
    if key:
        subject = (
            f"s: {_quoted('entity:' + '/'.join(map(_reference, key)))}  # unique today; check that it never changes"
        )
    location = Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
    mapping = _MAPPING.format(
        name=json.dumps(name),
        iri=quote(name),
        source=_quoted(f"{location}~csv"),
        subject=subject,
        type=_terms([name])[0][0].upper() + _terms([name])[0][1:],
        pairs="\n".join(f"      - {pair}" for pair in pairs),
    )
    settings = _SETTINGS.format(name=name, file=_quoted(location))
    return {Path(f"{name}.yarrrml.yml"): mapping, Path("stook.yaml"): settings}


def _key(titles: list[str], rows: str, engine: Engine) -> list[str]:
    """The fewest full columns that tell the rows apart. Identifiers come first, and a row's number never."""
    distinct = f"(SELECT DISTINCT * FROM {rows})"
    facts = ", ".join(
        f"[count(c{i}), count(DISTINCT c{i}), max(try_cast(c{i} AS HUGEINT)) - min(try_cast(c{i} AS HUGEINT))]"
        for i in range(len(titles))
    )
    total, *columns = engine.row(f"SELECT count(*), {facts} FROM {distinct}")
    filled = [
        i
        for i, (count, different, span) in enumerate(columns)
        if count == total and not (_COUNTER.fullmatch(titles[i]) and different == total and span == total - 1)
    ]
    filled.sort(key=lambda i: (titles[i].lower() != "id", not _IDENTIFIER.search(titles[i])))
    candidates: list[tuple[int, ...]] = [(i,) for i in filled if columns[i][1] == total]
    candidates += [each for size in (2, 3) for each in combinations(filled[:_MOST_COMBINED], size)]
    for candidate in [*candidates, *filter(None, [tuple(filled)])]:
        cells = ", ".join(f"c{i}" for i in candidate)
        if engine.row(f"SELECT count(*) FROM (SELECT DISTINCT {cells} FROM {rows})")[0] == total:
            return [titles[i] for i in candidate]
    return []


def _datatype(cell: str, rows: str, engine: Engine) -> str:
    """Only where every cell has XSD's own spelling. A leading zero or plus marks a code, not a number."""
    tests = {}
    for name in ("integer", "decimal", "date", "dateTime"):
        reading = values.reading(values.XSD + name)
        assert reading
        tests[name] = f"bool_and({reading.is_plain(cell)} AND NOT regexp_matches({cell}, '^(\\+|0\\d)'))"
    tests["boolean"] = f"bool_and(lower({cell}) IN ('true', 'false'))"
    found = engine.row(f"SELECT {', '.join(tests.values())} FROM {rows} WHERE {cell} IS NOT NULL")
    return next((name for name, fits in zip(tests, found, strict=True) if fits), "")


def _terms(titles: list[str]) -> list[str]:
    """A name for each, in camel case, and none twice."""
    terms: list[str] = []
    for title in titles:
        first, *rest = re.findall(r"[^\W_]+", title) or ["column"]
        term = (first.lower() if first.isupper() else first[0].lower() + first[1:]) + "".join(map(str.title, rest))
        while term in terms:
            term += "_"
        terms.append(term)
    return terms


def _reference(title: str) -> str:
    return "$(" + re.sub(r"([\\()]|^_)", r"\\\1", title) + ")"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
