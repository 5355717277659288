"""What the readers share: identifiers as IRIs, and axioms as quads. All as SQL.

https://owlcollab.github.io/oboformat/doc/obo-syntax.html#5
"""

from collections.abc import Iterable, Mapping, Sequence

from stook.plugin import ONTOLOGY_PREFIXES, PREFIXES, BadValue, Context, Outcome, QuadQuery, is_iri, sql, terms

OBO = PREFIXES["obo"]
BUILT_IN = {name: PREFIXES[name] for name in ("rdf", "rdfs", "owl", "xsd", "skos", "foaf", "dcterms", "obo")} | {
    "dc": "http://purl.org/dc/elements/1.1/",
    "oboInOwl": ONTOLOGY_PREFIXES["oboInOwl"],
    "semapv": "https://w3id.org/semapv/vocab/",
    "sssom": "https://w3id.org/sssom/",
    "umls": ONTOLOGY_PREFIXES["umls"],
}
TRUE = sql.text(f'"true"^^<{PREFIXES["xsd"]}boolean>')
MOST_REPORTED = 100


def term(name: str) -> str:
    """A name under a built-in prefix."""
    prefix, _, rest = name.partition(":")
    return sql.text(f"<{BUILT_IN[prefix]}{rest}>")


def constant(key: str, values: Mapping[str, str], otherwise: str = "NULL") -> str:
    """As ``sql.choice``, among constants. It works the key out only once."""
    found = f"[{', '.join(values.values())}][list_position([{', '.join(map(sql.text, values))}], {key})]"
    return f"coalesce({found}, {otherwise})" if values else otherwise


def iri(name: str, prefixes: Mapping[str, str], unprefixed: str | None = None) -> str:
    """An identifier as a term, or NULL. A prefix that nothing declares is taken for an OBO one."""
    prefix, local = f"split_part({name}, ':', 1)", f"{name}[position(':' IN {name}) + 1:]"
    declared = {key: sql.text(start) for key, start in (BUILT_IN | dict(prefixes)).items() if is_iri(start)}
    start = constant(prefix, declared, f"'{OBO}' || url_encode({prefix}) || '_'")
    bare = f"'<' || {sql.text(unprefixed)} || url_encode({name}) || '>'" if unprefixed else "NULL"
    return f"""CASE WHEN {name} = '' THEN NULL
        WHEN contains({name}, '://') OR starts_with({name}, 'urn:') THEN {terms.checked_iri(name, None)}
        WHEN contains({name}, ':') THEN '<' || {start} || replace(url_encode({local}), '%2F', '/') || '>'
        ELSE {bare} END"""


def synonym(scope: str) -> str:
    """The predicate for a scope, however that is spelled. One that is not given is related."""
    known = {each.lower(): term(f"oboInOwl:has{each}Synonym") for each in ("Exact", "Narrow", "Broad")}
    return constant(f"regexp_extract(lower({scope}), '{'|'.join(known)}')", known, term("oboInOwl:hasRelatedSynonym"))


def blank(ctx: Context, key: str, *parts: str) -> str:
    """A blank node that the same axiom of the same document always gets."""
    return f"'_:b' || md5(concat_ws(' ', {sql.text(f'{ctx.source} {key}')}, {', '.join(parts)}))"


def triples(rows: str, *statements: tuple[str, str, str]) -> str:
    """These statements for each row."""
    listed = ", ".join(f"{{'s': {s}, 'p': {p}, 'o': {o}}}" for s, p, o in statements)
    return f"SELECT t.s, t.p, t.o FROM (SELECT unnest([{listed}]) AS t FROM {rows})"


def restriction(node: str, relation: str, filler: str) -> list[tuple[str, str, str]]:
    return [
        (node, term("rdf:type"), term("owl:Restriction")),
        (node, term("owl:onProperty"), relation),
        (node, term("owl:someValuesFrom"), filler),
    ]


def subclasses_of_some(rows: str, key: str, ctx: Context) -> str:
    """For rows of s, p and o: each s has the relation p to some o."""
    nodes = f"(SELECT *, {blank(ctx, key, 's', 'p', 'o')} AS node FROM ({rows}) WHERE s || p || o IS NOT NULL)"
    return triples(nodes, ("s", term("rdfs:subClassOf"), "node"), *restriction("node", "p", "o"))


def quads(queries: Iterable[str], key: str, graph: str | None) -> QuadQuery:
    """Of queries for subject, predicate and object. A row that lacks one is left out."""
    named = sql.text(f"<{graph}>") if graph else "NULL::VARCHAR"
    return QuadQuery(
        f"""SELECT {sql.text(key)} AS document, {named} AS graph, s AS subject, p AS predicate, o AS object, 1 AS n
        FROM ({sql.union_all(queries)}) AS _(s, p, o) WHERE s IS NOT NULL AND p IS NOT NULL AND o IS NOT NULL"""
    )


def bad_values(key: str, found: Sequence[tuple[str, int | None]], total: int) -> list[Outcome]:
    """The first few, each with its line, and the count of the rest."""
    rest = total - len(found)
    more = [BadValue(key, "More values like those before gave no triple.", count=rest)] if rest > 0 else []
    return [*(BadValue(key, message, line) for message, line in found), *more]
