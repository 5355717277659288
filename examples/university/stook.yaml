# An invented university. None of its people exist.
base: https://example.edu/
prefixes:
  ex: https://example.edu/individual/

sources:
  structure:
    from: structure.ttl
  hr:
    from: exports/
    format: {use: rml, mapping: hr.yarrrml.yml}
    after: [structure]
  grants:
    from: grants.json
    format: {use: rml, mapping: grants.yarrrml.yml}
    match:
      - type: foaf:Person
        against: hr
        fields:
          given: {path: "foaf:givenName", scorer: name}
          family: foaf:familyName
          email: vcard:email
    steps:
      - {use: annotate, text: "rdfs:label", ontologies: [FIELD], predicate: "vivo:hasSubjectArea"}
      - {use: change_namespace, from: "https://example.edu/individual/investigator-"}
  fields:
    from: fields.obo
    ontology: FIELD
