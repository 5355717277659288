"""The VIVO-ISF shapes of works, as SQL over a file that has a ``Work`` on each line."""

from pathlib import Path

from stook.plugin import PREFIXES, Context, iri_of, sql, terms

_TYPE, _LABEL = "rdf:type", "rdfs:label"
_LITERALS = {
    "title": _LABEL,
    "abstract": "bibo:abstract",
    "pmid": "bibo:pmid",
    "pmcid": "vivo:pmcid",
    "doi": "bibo:doi",
    "volume": "bibo:volume",
    "issue": "bibo:issue",
    "first_page": "bibo:pageStart",
    "last_page": "bibo:pageEnd",
}
_AGENT = """STRUCT(slug VARCHAR, rank INT, role VARCHAR, label VARCHAR, is_group BOOL, family VARCHAR, given VARCHAR,
    suffix VARCHAR, orcid VARCHAR, affiliations VARCHAR[], emails VARCHAR[])[]"""
_TEXTS = ["document", "slug", "kind", "date", "publisher", "venue", "venue_kind", "venue_title", "issn", *_LITERALS]
_COLUMNS = dict.fromkeys(_TEXTS, "VARCHAR") | {
    "agents": _AGENT,
    "concepts": "MAP(VARCHAR, VARCHAR)",
    "keywords": "VARCHAR[]",
    "more": "VARCHAR[][]",
}

Pattern = tuple[str, str, str]  # SQL for a subject, a predicate's CURIE, and SQL for an object; NULL gives no triple


def quads(path: Path, longest: int, namespace: str, ctx: Context) -> str:
    if not longest:
        return f"FROM {terms.NO_ROWS}"
    columns = ", ".join(f"{name}: {sql.text(kind)}" for name, kind in _COLUMNS.items())
    start = sql.text(f"<{namespace}")
    works, _ = ctx.engine.table(
        f"""SELECT * EXCLUDE (slug) REPLACE ({start} || url_encode(venue) || '>' AS venue),
            {start} || url_encode(slug) AS stem, stem || '>' AS work, stem || '-date>' AS moment,
            {start} || 'publisher-' || url_encode(replace(lower(publisher), ' ', '-')) || '>' AS house
        FROM read_json({sql.file(path)}, format = 'newline_delimited', columns = {{{columns}}},
            compression = 'uncompressed', hive_partitioning = false, maximum_object_size = {max(longest, 1 << 21)})"""
    )
    parts = "".join(f", start || '-{part}>' AS {part}_iri" for part in ("role", "card", "name", "affiliation", "email"))
    agents = f"""(SELECT *, stem || '-' || url_encode(slug) AS start, start || '>' AS agent{parts}
        FROM (SELECT document, stem, work, unnest(agents, max_depth := 2) FROM {works}))"""
    concepts = f"""(SELECT *, '<http://id.nlm.nih.gov/mesh/' || url_encode(key) || '>' AS concept
        FROM (SELECT document, work, unnest(map_entries(concepts), max_depth := 2) FROM {works}))"""
    found = [
        _triples(works, _work()),
        _triples(agents, _agent()),
        _triples(f"(FROM {agents} WHERE emails IS NOT NULL)", _part("vcard:hasEmail", "email", "vcard:Email")),
        _triples(_each(agents, "emails"), [("email_iri", "vcard:email", _literal("item"))]),
        _triples(_each(agents, "affiliations"), [("affiliation_iri", "vcard:organizationName", _literal("item"))]),
        _triples(_each(works, "keywords"), [("work", "vivo:freetextKeyword", _literal("item"))]),
        _triples(
            concepts,
            [
                ("work", "vivo:hasSubjectArea", "concept"),
                ("concept", _TYPE, _iri("skos:Concept")),
                ("concept", _LABEL, _literal("value")),
            ],
        ),
        f"SELECT document, work, {_expanded('item[1]')}, {_literal('item[2]')} FROM {_each(works, 'more')}",
    ]
    graph = sql.text(f"<{ctx.graph}>") if ctx.graph else "NULL::VARCHAR"
    return f"""SELECT document, {graph} AS graph, subject, predicate, object, 1 AS n FROM ({sql.union_all(found)})
        WHERE subject IS NOT NULL AND object IS NOT NULL"""


def _work() -> list[Pattern]:
    dated = "CASE WHEN date IS NOT NULL THEN moment END"
    midnight = "date || '0000-01-01T00:00:00'[length(date) + 1:]"
    precisions = {"4": "vivo:yearPrecision", "7": "vivo:yearMonthPrecision", "10": "vivo:yearMonthDayPrecision"}
    precision = sql.choice("length(date)::VARCHAR", {size: _iri(name) for size, name in precisions.items()})
    return [
        ("work", _TYPE, _expanded("kind")),
        *(("work", predicate, _literal(column)) for column, predicate in _LITERALS.items()),
        ("work", "vivo:dateTimeValue", dated),
        (dated, _TYPE, _iri("vivo:DateTimeValue")),
        ("moment", "vivo:dateTime", _typed(midnight, "xsd:dateTime")),
        ("moment", "vivo:dateTimePrecision", precision),
        ("work", "vivo:hasPublicationVenue", "venue"),
        ("venue", "vivo:publicationVenueFor", "work"),
        ("venue", _TYPE, f"coalesce({_expanded('venue_kind')}, {_iri('bibo:Journal')})"),
        ("venue", _LABEL, _literal("venue_title")),
        ("venue", "bibo:issn", _literal("issn")),
        ("work", "vivo:publisher", "house"),
        ("house", "vivo:publisherOf", "work"),
        ("house", _TYPE, _iri("vivo:Publisher")),
        ("house", _LABEL, _literal("publisher")),
    ]


def _agent() -> list[Pattern]:
    role = "CASE WHEN role IS DISTINCT FROM 'contributor' THEN role_iri END"
    is_named = "family IS NOT NULL OR given IS NOT NULL"
    card, name = (f"CASE WHEN {is_named} THEN {part}_iri END" for part in ("card", "name"))
    is_placed = f"affiliations IS NOT NULL AND ({is_named})"
    return [
        ("work", "vivo:relatedBy", role),
        ("work", "dcterms:contributor", "CASE WHEN role = 'contributor' THEN agent END"),
        (role, _TYPE, f"CASE WHEN role = 'editor' THEN {_iri('vivo:Editorship')} ELSE {_iri('vivo:Authorship')} END"),
        (role, "vivo:rank", _typed("rank", "xsd:int")),
        (role, "vivo:relates", "work"),
        (role, "vivo:relates", "agent"),
        ("agent", "vivo:relatedBy", role),
        ("agent", _TYPE, f"CASE WHEN is_group THEN {_iri('foaf:Organization')} ELSE {_iri('foaf:Person')} END"),
        ("agent", _LABEL, _literal("label")),
        ("agent", "vivo:orcidId", "'<https://orcid.org/' || orcid || '>'"),
        ("agent", "obo:ARG_2000028", card),
        (card, _TYPE, _iri("vcard:Individual")),
        (card, "obo:ARG_2000029", "agent"),
        (card, "vcard:hasName", "name_iri"),
        (name, _TYPE, _iri("vcard:Name")),
        ("name_iri", "vcard:familyName", _literal("family")),
        ("name_iri", "vcard:givenName", _literal("given")),
        (name, "vcard:honorificSuffix", _literal("suffix")),
        *_part("vcard:hasOrganizationName", "affiliation", "vcard:OrganizationName", is_placed),
    ]


def _part(predicate: str, part: str, kind: str, condition: str = "true") -> list[Pattern]:
    node = f"CASE WHEN {condition} THEN {part}_iri END"
    return [("card_iri", predicate, node), (node, _TYPE, _iri(kind))]


def _triples(rows: str, patterns: list[Pattern]) -> str:
    subjects, predicates, objects = zip(*patterns, strict=True)
    return f"""SELECT document, unnest([{", ".join(subjects)}]) AS subject,
        unnest([{", ".join(map(_iri, predicates))}]) AS predicate, unnest([{", ".join(objects)}]) AS object
        FROM {rows}"""


def _each(rows: str, column: str) -> str:
    return f"(SELECT *, unnest({column}) AS item FROM {rows})"


def _iri(curie: str) -> str:
    return sql.text(f"<{iri_of(curie, PREFIXES)}>")


def _expanded(curie: str) -> str:
    namespaces = {prefix: sql.text(PREFIXES[prefix]) for prefix in ("bibo", "vivo", "dcterms", "obo")}
    start = sql.choice(f"split_part({curie}, ':', 1)", namespaces)
    return f"'<' || {start} || split_part({curie}, ':', 2) || '>'"


def _literal(column: str) -> str:
    return terms.quoted(f"nullif({column}, '')")


def _typed(value: str, datatype: str) -> str:
    return f"""'"' || {value} || '"^^' || {_iri(datatype)}"""
