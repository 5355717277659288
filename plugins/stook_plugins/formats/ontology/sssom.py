"""Reads SSSOM tables. https://mapping-commons.github.io/sssom/spec-formats-tsv/"""

import re
import textwrap

from stook.plugin import Context, Document, InputError, Outcome, SettingsError, tables, terms, yaml
from stook_plugins.formats.ontology import owl
from stook_plugins.formats.ontology.owl import term

_REQUIRED = ("subject_id", "predicate_id", "object_id")
_OPTIONAL = ("predicate_modifier", "mapping_justification", "confidence")
_CONFIDENCE = "[n FOR n IN [try_cast(replace(confidence, ',', '.') AS DOUBLE)] IF n BETWEEN 0 AND 1][1]::VARCHAR"
_METADATA = re.compile(r'(?:"?#.*\n|[ \t,;]*\n)*')


def read(document: Document, graph: str | None, prefixes: dict[str, str], ctx: Context) -> list[Outcome]:
    """Each mapping is a triple, and an axiom that says why. One that is denied, or finds no term, is neither."""
    text = re.sub(r"\r\n?", "\n", tables.text_of(document.file(ctx.scratch)))
    metadata = _METADATA.match(text)
    assert metadata
    prefixes = prefixes | _curie_map(metadata[0])
    path, skipped = ctx.engine.new_file(), metadata[0].count("\n")
    path.write_bytes(_ended(text[metadata.end() :]).encode())
    try:
        table = tables.open_table(ctx.engine, path, document.name, _REQUIRED, every_column=True)
        places = {name.strip().lower(): f"trim(c{place})" for place, name in enumerate(table.columns)}
        if missing := [name for name in _REQUIRED if name not in places]:
            raise InputError(f"The table has no column {missing[0]!r}, so it is not SSSOM. Check its header.", line=1)
        named = ", ".join(f"{places.get(name, 'NULL::VARCHAR')} AS {name}" for name in _REQUIRED + _OPTIONAL)
        iris = ", ".join(f"{owl.iri(name, prefixes)} AS {name[0]}" for name in _REQUIRED)
        stated = "modifier <> 'Not' AND NOT contains(concat(subject_id, object_id), 'NoTermFound')"

        def mappings(rows: str) -> str:
            return f"""SELECT *, {iris}, {_CONFIDENCE} AS share, s || p || o IS NOT NULL AND modifier = '' AS is_whole,
                NOT is_whole OR (confidence <> '' AND share IS NULL) AS is_faulty
                FROM (SELECT *, coalesce(predicate_modifier, '') AS modifier FROM (SELECT *, {named} FROM {rows}))
                WHERE {stated}"""

        rows, _ = table.load(mappings)
    except InputError as error:
        error.line = error.line and error.line + skipped
        raise
    node = owl.blank(ctx, document.key, "s", "p", "o", "mapping_justification", "share")
    statements = owl.triples(
        f"(SELECT *, {node} AS node FROM {rows} WHERE is_whole)",
        ("s", "p", "o"),
        ("node", term("rdf:type"), term("owl:Axiom")),
        ("node", term("owl:annotatedSource"), "s"),
        ("node", term("owl:annotatedProperty"), "p"),
        ("node", term("owl:annotatedTarget"), "o"),
        ("node", term("sssom:mapping_justification"), owl.iri("mapping_justification", prefixes)),
        ("node", term("sssom:confidence"), f"{terms.quoted('share')} || '^^' || {term('xsd:double')}"),
    )
    [total] = ctx.engine.row(f"SELECT count(*) FROM {rows} WHERE is_faulty")
    found = []
    if total and (numbered := table.with_lines()):
        for is_whole, written, modifier, confidence, line in ctx.engine.rows(
            f"""SELECT is_whole, concat_ws(' ', {", ".join(_REQUIRED)}), modifier, confidence, line
            FROM ({mappings(numbered)}) WHERE is_faulty ORDER BY line LIMIT {owl.MOST_REPORTED}"""
        ):
            message = (
                f"The confidence {confidence[:50]!r} was left out. Give a number from 0 to 1."
                if is_whole
                else f"The predicate_modifier {modifier[:50]!r} gave no mapping. Write 'Not', or leave it empty."
                if modifier
                else f"{written[:200]!r} is no mapping. Give a subject, a predicate and an object as CURIEs."
            )
            found.append((message, line + skipped))
    return [owl.quads([statements], document.key, graph), *owl.bad_values(document.key, found, total)]


def _ended(table: str) -> str:
    """Published files end in a row without its empty last cell. That is no sign of a cut."""
    header, last = table.partition("\n")[0], table.rpartition("\n")[2]
    is_dispensable = set(header.strip().split("\t")[-2:]).isdisjoint(_REQUIRED)
    return table + "\n" * (is_dispensable and last.count("\t") + 1 == header.count("\t"))


def _curie_map(metadata: str) -> dict[str, str]:
    """Only that key is parsed, as the prose around it is often no valid YAML. Spreadsheets pad and quote the lines."""
    lines = textwrap.dedent(re.sub(r'(?m)^"?#|"?(?<![\t,;])[\t,;]++$', "", metadata))
    found = re.search(r"(?m)^curie_map:.*(?:\n[ \t].*)*", lines)
    if not found:
        return {}
    try:
        declared = yaml.Parsed(found[0].encode(), "", as_text=True).data["curie_map"] or {}
    except SettingsError as error:
        declared = error
    if not isinstance(declared, dict):
        line = lines.count("\n", 0, found.start()) + 1
        raise InputError("The curie_map is not valid. Write one '#  PREFIX: IRI' on each line.", line=line)
    return {prefix: str(start) for prefix, start in declared.items()}
