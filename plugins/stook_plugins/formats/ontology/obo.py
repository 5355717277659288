"""Reads OBO by its tags alone. What follows a value (references, qualifiers, a comment) need not be well formed."""

import re
from urllib.parse import quote

from stook.plugin import Context, Document, InputError, Outcome, sql, tables, terms
from stook_plugins.formats.ontology import owl
from stook_plugins.formats.ontology.owl import constant, term

_BREAK = "\x02"  # in place of the line ends within a stanza, which is then one line of the engine's input
_STANZA = re.compile(r"\n[ \t]*\[[ \t]*")
_KIND = re.compile(r"\w*")
_ID = re.compile(r"\n(?=[ \t]*id[ \t]*:)")
_CONTINUED = re.compile(r"(\\\\)|\\\n(?![ \t]*\[(?:Term|Typedef|Instance)\b)")  # an escaped backslash continues nothing
_STRAY = re.compile(r"\n([ \t]*\[(?![ \t]*(?:\w+\]|(?i:term|typedef|instance)\b)).*)")
_KINDS = {"term": "Class", "typedef": "ObjectProperty", "instance": "NamedIndividual", "header": "Ontology"}
_TEXTS = {
    "name": "rdfs:label", "def": "obo:IAO_0000115", "comment": "rdfs:comment", "remark": "rdfs:comment",
    "namespace": "oboInOwl:hasOBONamespace", "alt_id": "oboInOwl:hasAlternativeId", "xref": "oboInOwl:hasDbXref",
    "xref_analog": "oboInOwl:hasDbXref", "data-version": "owl:versionInfo",
    "format-version": "oboInOwl:hasOBOFormatVersion", "exact_synonym": "oboInOwl:hasExactSynonym",
    "narrow_synonym": "oboInOwl:hasNarrowSynonym", "broad_synonym": "oboInOwl:hasBroadSynonym",
    "related_synonym": "oboInOwl:hasRelatedSynonym",
}  # fmt: skip
_LINKS = {
    "replaced_by": "obo:IAO_0100001", "equivalent_to": "owl:equivalentClass", "disjoint_from": "owl:disjointWith",
    "subset": "oboInOwl:inSubset", "instance_of": "rdf:type", "inverse_of": "owl:inverseOf", "domain": "rdfs:domain",
    "range": "rdfs:range",
}  # fmt: skip
_TRAITS = {"is_transitive": "Transitive", "is_symmetric": "Symmetric", "is_functional": "Functional"}
_EXPRESSIONS = "('relationship', 'intersection_of', 'union_of')"
_QUOTED = r"""'"(?:[^"\\]|\\.)*"'"""


def read(document: Document, graph: str | None, ctx: Context) -> list[Outcome]:
    text = tables.text_of(document.file(ctx.scratch)).replace("\r\n", "\n").replace("\r", "\n")
    joined = "\n" + text.replace("\x01", " ").replace(_BREAK, " ")
    joined = _CONTINUED.sub(r"\1", joined) if "\\\n" in joined else joined
    header, *stanzas = _STANZA.split(joined)
    if not any(_kind(stanza) in _KINDS for stanza in stanzas) and not re.search(r"(?m)^format-version:", header):
        raise InputError("This is not OBO: it has no [Term] and no format-version. Check what was fetched.", line=1)
    header, *headless = _ID.split(header)
    stanzas = [f"term]\n{each}" for each in headless] + [each for stanza in stanzas for each in _parted(stanza)]
    found = re.search(r"(?m)^ontology:[ \t]*(\S+)", header)
    name = (found[1] if found else ctx.source).removesuffix(".obo")
    own = name if "://" in name else owl.OBO + quote(name)
    lines = [f"header]\nid: {own if '://' in name else own + '.owl'}\n{header}", *stanzas]
    path = ctx.engine.new_file()
    path.write_text("\x01".join([*lines, ""]).replace("\n", _BREAK).replace("\x01", "\n"), "utf-8")
    prefixes = dict(re.findall(r"(?m)^idspace:[ \t]*(\S+)[ \t]+(\S+)", header))
    clauses = _clauses(sql.lines(path, 4 * max(map(len, lines))), prefixes, _shorthands(stanzas), f"{own}#", ctx)
    facts, _ = ctx.engine.table(_facts(clauses))
    types = sql.choice("kind", {kind: term(f"owl:{name}") for kind, name in _KINDS.items()})
    queries = [
        f"SELECT s, p, o FROM {facts}",
        f"SELECT s, {term('rdf:type')}, {types} FROM {clauses} WHERE tag = 'id'",
        owl.subclasses_of_some(
            f"SELECT s, first AS p, second AS o FROM {clauses} WHERE tag = 'relationship' AND kind = 'term'",
            document.key,
            ctx,
        ),
        _definitions(clauses, document.key, ctx),
    ]
    return [owl.quads(queries, document.key, graph), *_problems(facts, _STRAY.findall(joined), text, document.key, ctx)]


def _kind(stanza: str) -> str:
    found = _KIND.match(stanza)
    return found[0].lower() if found else ""


def _parted(stanza: str) -> list[str]:
    """With a mended header. A second id begins a stanza of the same kind, whose header was lost."""
    kind = _kind(stanza)
    before, *parts = _ID.split(stanza[len(stanza.partition("\n")[0]) :])
    return [f"{kind}]" + "\n".join([before, *parts[:1]]), *(f"{kind}]\n{part}" for part in parts[1:])]


def _shorthands(stanzas: list[str]) -> dict[str, str]:
    """A relation such as part_of stands for the identifier that it refers to."""
    found = {}
    for stanza in (each for each in stanzas if each.startswith("typedef]")):
        name, reference = re.search(r"\nid: *([^\s:]+)(?!\S)", stanza), re.search(r"\nxref: *((?:BFO|RO):\d+)", stanza)
        if name and reference:
            found[name[1]] = reference[1]
    return found


def _clauses(stanzas: str, prefixes: dict[str, str], shorthands: dict[str, str], unprefixed: str, ctx: Context) -> str:
    """A table with a row for each line: its tag and value, and its first two words as IRIs."""

    def iri(word: str) -> str:
        return owl.iri(word, prefixes, unprefixed)

    def longhand(word: str) -> str:
        return constant(word, {short: sql.text(long) for short, long in shorthands.items()}, word)

    links = ", ".join(map(sql.text, [*_LINKS, "is_a", "property_value", "relationship", "intersection_of", "union_of"]))
    return ctx.engine.table(
        rf"""WITH stanzas AS (
            SELECT split_part(line, ']', 1) AS kind, string_split(line, '{_BREAK}')[2:] AS clauses,
                regexp_extract(line, '{_BREAK}\s*id\s*:[ \t]*([^\s!{{{_BREAK}]*)', 1) AS written FROM {stanzas}),
        named AS (SELECT *, {iri("id")} AS s FROM (SELECT *, {longhand("written")} AS id FROM stanzas)),
        lines AS (SELECT kind, s, unnest(clauses) AS line FROM named WHERE kind IN {tuple(_KINDS)}),
        parts AS (
            SELECT *, trim(regexp_extract(line, '^\s*[\w-]+\s*:'), ': {chr(9)}') AS tag,
                trim(line[position(':' IN line) + 1:], ' {chr(9)}') AS rest
            FROM lines WHERE NOT regexp_matches(line, '^\s*(!|$)')),
        linking AS (
            SELECT *, tag IN ({links}) AS is_link, if(is_link,
                regexp_extract(replace(rest, '\', ''), '^[^\s!{{]*(\s+[^\s!{{"]+)?'), NULL) AS pair
            FROM parts),
        words AS (SELECT *, {longhand("one")} AS a, trim(pair[length(one) + 1:], ' {chr(9)}') AS b
            FROM (SELECT *, regexp_extract(pair, '^\S*') AS one FROM linking))
        SELECT kind, s, line, tag, rest, is_link, {iri("a")} AS first, {iri("b")} AS second FROM words"""
    )[0]


def _facts(clauses: str) -> str:
    """The one triple that each line gives, other than a class expression."""
    scope = rf"""regexp_extract(regexp_replace(rest, {_QUOTED}, ''), '^\s*\w*')"""
    fixed = {tag: term(name) for tag, name in (_TEXTS | _LINKS).items()} | dict.fromkeys(_TRAITS, term("rdf:type"))
    fixed |= {"is_a": term("rdfs:subClassOf"), "is_obsolete": term("owl:deprecated")}
    predicate = f"""CASE WHEN tag = 'synonym' THEN {owl.synonym(scope)}
        WHEN tag = 'property_value' OR tag IN {_EXPRESSIONS} THEN first
        WHEN kind = 'typedef' AND tag = 'is_a' THEN {term("rdfs:subPropertyOf")}
        WHEN tag <> '' THEN {constant("tag", fixed, f"'<{owl.BUILT_IN['oboInOwl']}' || tag || '>'")} END"""
    flags = {"is_obsolete": owl.TRUE} | {tag: term(f"owl:{name}Property") for tag, name in _TRAITS.items()}
    datatype = r"""nullif(nullif(regexp_extract(rest, '"\s+xsd:(\w+)', 1), ''), 'string')"""
    target = f"""CASE WHEN tag = 'relationship' THEN second
        WHEN tag = 'property_value'
            THEN coalesce(second, literal || coalesce('^^<{owl.BUILT_IN["xsd"]}' || {datatype} || '>', ''))
        WHEN is_link THEN first WHEN is_flag THEN {constant("tag", flags)} ELSE literal END"""
    plain = r"trim(regexp_replace(rest, '(\s+\{[^{}]*=.*\})?\s*(\s!.*)?$', ''))"
    written = rf"""CASE WHEN is_link AND (tag <> 'property_value' OR second IS NOT NULL) THEN NULL
        WHEN tag = 'def' AND NOT starts_with(rest, '"') THEN rest
        WHEN tag = 'def' OR tag = 'property_value' OR ends_with(tag, 'synonym')
            THEN nullif(regexp_extract(rest, {_QUOTED}), '')[2:-2]
        WHEN starts_with(tag, 'xref') THEN regexp_extract(rest, '^(?:[^\s\\]|\\.)*')
        WHEN contains(rest, '!') OR contains(rest, '{{') THEN {plain} ELSE rest END"""
    unescaped = r"""replace(regexp_replace(replace(replace(replace(replace(written, '\\', chr(1)),
        '\n', chr(10)), '\t', chr(9)), '\W', ' '), '\\(.)', '\1', 'g'), chr(1), '\')"""
    return rf"""WITH written AS (
            SELECT *, {written} AS written, tag IN {tuple(flags)} AS is_flag FROM {clauses}
            WHERE (rest <> '' OR tag = '') AND NOT (kind = 'header' AND tag = 'id')),
        texts AS (SELECT *, {terms.quoted("value")} AS literal
            FROM (SELECT *, CASE WHEN contains(written, '\') THEN {unescaped} ELSE written END AS value FROM written)),
        facts AS MATERIALIZED (
            SELECT kind, tag, line, s, {predicate} AS p, {target} AS o FROM texts
            WHERE NOT is_flag OR starts_with(lower(rest), 'true'))
        SELECT s, p, o, CASE WHEN s IS NULL OR p IS NULL OR o IS NULL THEN line END AS faulty FROM facts
        WHERE faulty IS NOT NULL OR NOT (kind = 'term' AND tag IN {_EXPRESSIONS})"""


def _definitions(clauses: str, key: str, ctx: Context) -> str:
    """All the intersection_of lines of a term are one equivalent class, and so are its union_of lines."""

    def node(*parts: str) -> str:
        return owl.blank(ctx, key, "s", "tag", *parts)

    members, _ = ctx.engine.table(
        f"""SELECT *, row_number() OVER (PARTITION BY s, tag ORDER BY second IS NOT NULL, first, second) AS place,
            count(*) OVER (PARTITION BY s, tag) AS size, {node()} AS whole, {node("place")} AS cell,
            if(second IS NULL, first, {node("first", "second")}) AS member
        FROM (SELECT DISTINCT s, tag, first, second FROM {clauses}
            WHERE kind = 'term' AND tag IN ('intersection_of', 'union_of') AND s || first IS NOT NULL)"""
    )
    operator = f"if(tag = 'union_of', {term('owl:unionOf')}, {term('owl:intersectionOf')})"
    return sql.union_all(
        [
            owl.triples(
                f"{members} WHERE place = 1",
                ("s", term("owl:equivalentClass"), "whole"),
                ("whole", term("rdf:type"), term("owl:Class")),
                ("whole", operator, "cell"),
            ),
            owl.triples(
                members,
                ("cell", term("rdf:first"), "member"),
                ("cell", term("rdf:rest"), f"if(place = size, {term('rdf:nil')}, {node('place + 1')})"),
            ),
            owl.triples(f"{members} WHERE second IS NOT NULL", *owl.restriction("member", "first", "second")),
        ]
    )


def _problems(facts: str, strays: list[str], text: str, key: str, ctx: Context) -> list[Outcome]:
    rows = ctx.engine.rows(
        f"""SELECT faulty, s IS NULL, count(*) OVER () FROM {facts} WHERE faulty IS NOT NULL
        ORDER BY ALL LIMIT {owl.MOST_REPORTED}"""
    )
    causes = [
        (line, "Nor did the lines under it. Write a header such as [Term]") for line in strays[: owl.MOST_REPORTED]
    ]
    causes += [
        (line, "Its stanza has no valid id" if lacks_id else "Write 'tag: value', with a synonym's text in quotes")
        for line, lacks_id, _ in rows
    ]
    found: list[tuple[str, int | None]] = []
    for line, cause in causes:
        at = f"{text}\n".find(f"\n{line}\n")
        found.append((f"{line[:80]!r} gave no triple. {cause}.", text.count("\n", 0, at) + 2 if at >= 0 else None))
    return owl.bad_values(key, sorted(found, key=lambda each: each[1] or 0), len(strays) + (rows[0][2] if rows else 0))
