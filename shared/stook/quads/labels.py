"""The predicates that name things."""

from stook.project.prefixes import terms_of

LABELS = terms_of(
    "rdfs:label skos:prefLabel foaf:name schema:name dcterms:title http://purl.org/dc/elements/1.1/title vcard:fn"
)
GIVEN = terms_of("foaf:givenName foaf:firstName schema:givenName")
FAMILY = terms_of("foaf:familyName foaf:lastName schema:familyName")
PERSONAL_NAMES = GIVEN + FAMILY
