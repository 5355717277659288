"""The predicates that OWL, OBO, SKOS and UMLS use for what an index holds, and RDF terms as SQL values."""

from stook.ontologies.index import BROAD, EXACT, NARROW, RELATED
from stook.ontologies.prefixes import ONTOLOGY_PREFIXES
from stook.project.prefixes import PREFIXES, expand
from stook.tables.engine import text

_PREFIXES = (
    PREFIXES
    | ONTOLOGY_PREFIXES
    | {
        "xl": "http://www.w3.org/2008/05/skos-xl#",
        "ncit": "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl#",
        "efo": "http://www.ebi.ac.uk/efo/",
    }
)

CLASSES = ["owl:Class", "rdfs:Class", "skos:Concept"]
LABELS = {"skos:prefLabel": 0, "xl:prefLabel": 0, "rdfs:label": 1}  # the first that a concept has is its label
SYNONYMS = {
    "oboInOwl:hasExactSynonym": EXACT, "skos:altLabel": EXACT, "xl:altLabel": EXACT, "skos:hiddenLabel": EXACT,
    "obo:IAO_0000118": EXACT, "ncit:P90": EXACT, "efo:alternative_term": EXACT, "oboInOwl:hasNarrowSynonym": NARROW,
    "oboInOwl:hasRelatedSynonym": RELATED, "oboInOwl:hasSynonym": RELATED, "oboInOwl:hasBroadSynonym": BROAD,
}  # fmt: skip
DEFINITIONS = ["obo:IAO_0000115", "skos:definition", "ncit:P97"]
PARENTS = ["rdfs:subClassOf", "skos:broader"]
SEMANTIC_TYPES = ["umls:hasSTY", "umls:tui"]
INVERSES = {
    "skos:exactMatch": "exactMatch", "skos:closeMatch": "closeMatch", "skos:relatedMatch": "relatedMatch",
    "skos:broadMatch": "narrowMatch", "skos:narrowMatch": "broadMatch", "skos:mappingRelation": "mappingRelation",
    "owl:equivalentClass": "equivalentClass", "owl:sameAs": "sameAs", "oboInOwl:hasDbXref": "xref", "umls:cui": "xref",
}  # fmt: skip
"""Each predicate of a mapping, with the name that it has when it is read from the other side."""
OTHERS = [
    "rdf:type", "skos:narrower", "owl:deprecated", "oboInOwl:id", "oboInOwl:hasAlternativeId", "obo:IAO_0100001",
    "dcterms:isReplacedBy", "xl:literalForm",
]  # fmt: skip
ALL = [*LABELS, *SYNONYMS, *DEFINITIONS, *PARENTS, *SEMANTIC_TYPES, *INVERSES, *OTHERS]


def term(name: str) -> str:
    return text(f"<{expand(name, _PREFIXES)}>")


def among(*names: str) -> str:
    return f"({', '.join(map(term, names))})"


def value_of(column: str) -> str:
    """An IRI without its brackets, or a literal's text. N-Triples' escapes are JSON's."""
    literal = f"""regexp_extract({column}, '^".*"')"""
    return f"""CASE WHEN starts_with({column}, '<') THEN {column}[2:-2]
        WHEN contains({column}, '\\') THEN {literal}::JSON ->> '$'
        WHEN ends_with({column}, '"') THEN {column}[2:-2] ELSE {literal}[2:-2] END"""


def obo_curie(iri: str) -> str:
    """NULL unless it is an OBO PURL. The prefix ends at the last underscore before digits, or else at the first."""
    local = f"{iri}[{len(PREFIXES['obo']) + 1}:]"
    return rf"""CASE WHEN NOT starts_with({iri}, {text(PREFIXES["obo"])}) THEN NULL
        WHEN regexp_full_match({local}, '\w+_\d+') THEN regexp_replace({local}, '_(\d+)$', ':\1')
        WHEN regexp_full_match({local}, '\w+_[^/#]+') THEN regexp_replace({local}, '_', ':') END"""
