"""All the names that entities go by: labels, synonyms, and given and family names, also those on contact cards."""

from stook.ontologies.prefixes import ONTOLOGY_PREFIXES
from stook.project.paths import Automaton
from stook.project.prefixes import terms_of
from stook.quads.labels import FAMILY, GIVEN, LABELS
from stook.quads.terms import among, is_iri, plain_text
from stook.quads.triples import Triples
from stook_services.app.names import NOT_ENGLISH
from stook_services.matcher import selecting

_OTHER_LABELS = terms_of(
    "skos:altLabel skos:hiddenLabel schema:alternateName dcterms:alternative vivo:abbreviation "
    f"{ONTOLOGY_PREFIXES['oboInOwl']}hasExactSynonym"
)
_LEADS_TO_CARD = among("predicate", terms_of("obo:ARG_2000028 vcard:hasName"))
_ON_CARD = "(obo:ARG_2000028?/vcard:hasName)?/(vcard:{0}Name|vcard:{0}-name)"
# In the order in which they are preferred for display.
_NAMES = [
    *LABELS,
    "|".join([*GIVEN, _ON_CARD.format("given")]),
    "|".join([*FAMILY, _ON_CARD.format("family")]),
    "|".join(_OTHER_LABELS),
]
_GIVEN, _FAMILY = len(LABELS), len(LABELS) + 1
_MOST_SPELLINGS = 5  # of a given or a family name, since each is joined with each

# Over an entity's names.
PREFERRED = "first(name ORDER BY field, is_foreign, name)"
HAS_PERSONAL_NAME = f"bool_or(field = {_FAMILY})"


def candidates(graph: Triples, condition: str = "true") -> str:
    """A table of the subjects that are entities of their own, as a contact card is not."""
    return graph.engine.table(
        f"""SELECT subject AS entity FROM {graph.rows} WHERE {is_iri("subject")} AND {condition}
        EXCEPT SELECT object FROM {graph.where(_LEADS_TO_CARD)}"""
    )[0]


def names(entities: str, graph: Triples) -> tuple[str, int]:
    """A table (entity, name, field, is_foreign). A contact card's names are its owner's."""
    return graph.engine.table(
        f"""WITH found AS MATERIALIZED (
            SELECT entity, trim({plain_text("object")}) AS name, field, {NOT_ENGLISH} AS is_foreign
            FROM {selecting.values_of(entities, Automaton.of(_NAMES), graph)} AS reached(entity, field, object)
            WHERE starts_with(object, '"') AND name <> ''),
        parts AS MATERIALIZED (FROM found WHERE field IN ({_GIVEN}, {_FAMILY})
            QUALIFY row_number() OVER (PARTITION BY entity, field ORDER BY is_foreign, name) <= {_MOST_SPELLINGS})
        FROM found WHERE field NOT IN ({_GIVEN}, {_FAMILY})
        UNION ALL SELECT entity, concat_ws(' ', a.name, b.name), {_FAMILY}, coalesce(b.is_foreign, false)
        FROM (FROM parts WHERE field = {_GIVEN}) AS a FULL JOIN (FROM parts WHERE field = {_FAMILY}) AS b USING (entity)
        WHERE b.name IS NOT NULL OR entity NOT IN (SELECT entity FROM found WHERE field < {_GIVEN})"""
    )


def touched(change: str, graph: Triples) -> str:
    """The query for the nodes whose names may differ after a change: its subjects, their owners, and its cards."""
    return f"""WITH changed AS MATERIALIZED (SELECT DISTINCT subject FROM {change}),
        cards AS MATERIALIZED (FROM {graph.where(_LEADS_TO_CARD)}),
        above AS MATERIALIZED (SELECT subject FROM cards WHERE object IN (FROM changed))
        FROM changed UNION FROM above UNION SELECT subject FROM cards WHERE object IN (FROM above)
        UNION SELECT object FROM {change} WHERE {_LEADS_TO_CARD}"""
