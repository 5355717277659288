"""Reads OBO Graphs. https://github.com/geneontology/obographs"""

import duckdb

from stook.plugin import Context, Document, InputError, Outcome, sql, tables, terms
from stook_plugins.formats.ontology import owl
from stook_plugins.formats.ontology.owl import term

_VALUES = "STRUCT(pred VARCHAR, val VARCHAR)[]"
_META = f"""STRUCT(definition STRUCT(val VARCHAR), comments VARCHAR[], subsets VARCHAR[], xrefs {_VALUES},
    synonyms {_VALUES}, basicPropertyValues {_VALUES}, deprecated BOOLEAN, version VARCHAR)"""
_GRAPHS = f"""STRUCT(id VARCHAR, meta {_META}, nodes STRUCT(id VARCHAR, lbl VARCHAR, type VARCHAR, meta {_META})[],
    edges STRUCT(sub VARCHAR, pred VARCHAR, obj VARCHAR)[], equivalentNodesSets STRUCT(nodeIds VARCHAR[])[])[]"""
_TYPES = {"INDIVIDUAL": "owl:NamedIndividual", "PROPERTY": "rdf:Property", "graph": "owl:Ontology"}
_EDGES = {
    "is_a": "rdfs:subClassOf",
    "subPropertyOf": "rdfs:subPropertyOf",
    "type": "rdf:type",
    "inverseOf": "owl:inverseOf",
}
_LARGEST = (1 << 32) - 1024


def read(document: Document, graph: str | None, ctx: Context) -> list[Outcome]:
    graphs, engine = _graphs(document, ctx), ctx.engine
    nodes, _ = engine.table(
        f"""SELECT *, {owl.iri("id", {})} AS s FROM (
            SELECT node.* FROM (SELECT unnest(nodes) AS node FROM {graphs})
            UNION ALL SELECT id, NULL, 'graph', meta FROM {graphs} WHERE id IS NOT NULL)"""
    )
    edges, _ = engine.table(
        f"""SELECT *, {owl.iri("sub", {})} AS s, {owl.iri("pred", {}, f"{owl.OBO}{ctx.source}#")} AS p,
            {owl.iri("obj", {})} AS o FROM (SELECT edge.* FROM (SELECT unnest(edges) AS edge FROM {graphs}))"""
    )

    def each(member: str, predicate: str, value: str) -> str:
        return f"SELECT s, {predicate}, {value} FROM (SELECT s, unnest(meta.{member}) AS item FROM {nodes})"

    literal = terms.quoted("item.val")
    link = f"if(regexp_matches(item.val, '^https?://'), {terms.checked_iri('item.val', None)}, NULL)"
    equivalents = f"(SELECT item.nodeIds AS ids FROM (SELECT unnest(equivalentNodesSets) AS item FROM {graphs}))"
    queries = [
        owl.triples(
            nodes,
            ("s", term("rdf:type"), sql.choice("type", {k: term(v) for k, v in _TYPES.items()}, term("owl:Class"))),
            ("s", term("rdfs:label"), terms.quoted("lbl")),
            ("s", term("obo:IAO_0000115"), terms.quoted("meta.definition.val")),
            ("s", term("owl:deprecated"), f"if(meta.deprecated, {owl.TRUE}, NULL)"),
            ("s", term("owl:versionIRI"), owl.iri("meta.version", {})),
        ),
        each("comments", term("rdfs:comment"), terms.quoted("item")),
        each("subsets", term("oboInOwl:inSubset"), owl.iri("item", {})),
        each("xrefs", term("oboInOwl:hasDbXref"), literal),
        each("synonyms", owl.synonym("item.pred"), literal),
        each("basicPropertyValues", owl.iri("item.pred", {}), f"coalesce({link}, {literal})"),
        f"SELECT s, {sql.choice('pred', {k: term(v) for k, v in _EDGES.items()})}, o FROM {edges}",
        owl.subclasses_of_some(f"FROM {edges} WHERE pred NOT IN {tuple(_EDGES)}", document.key, ctx),
        f"""SELECT {owl.iri("a", {})}, {term("owl:equivalentClass")}, {owl.iri("b", {})}
            FROM (SELECT ids[1] AS a, unnest(ids[2:]) AS b FROM {equivalents})""",
    ]
    faulty = engine.rows(
        f"""SELECT *, count(*) OVER () FROM (
            SELECT 'node ' || coalesce(id, lbl, '') FROM {nodes} WHERE s IS NULL
            UNION ALL SELECT concat_ws(' ', 'edge', sub, pred, obj) FROM {edges} WHERE s || p || o IS NULL)
        ORDER BY ALL LIMIT {owl.MOST_REPORTED}"""
    )
    found = [
        (f"The {what[:200].strip()} gave no triple. Give each id as an IRI or a CURIE.", None) for what, _ in faulty
    ]
    return [
        owl.quads(queries, document.key, graph),
        *owl.bad_values(document.key, found, faulty[0][1] if faulty else 0),
    ]


def _graphs(document: Document, ctx: Context) -> str:
    path = ctx.engine.new_file()
    size = path.write_bytes(tables.text_of(document.file(ctx.scratch)).encode())
    if size > _LARGEST:
        raise InputError("The file is past the limit of 4 GB for OBO Graphs. Use the ontology's OBO or OWL file.")
    try:
        graphs, count = ctx.engine.table(
            f"""SELECT graph.* FROM (SELECT unnest(graphs) AS graph FROM read_json({sql.file(path)},
                format = 'unstructured', records = true, columns = {{graphs: {sql.text(_GRAPHS)}}},
                maximum_object_size = {size + 1000}, hive_partitioning = false))"""
        )
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        cause = str(error).partition("\n")[0].rpartition('", ')[2][:200].rstrip(". ")
        raise InputError(f"This is not valid OBO Graphs JSON ({cause}). Mend the file, or get it again.") from None
    if not count:
        raise InputError("This JSON has no 'graphs', so it is not OBO Graphs. Check what was fetched.", line=1)
    return graphs
