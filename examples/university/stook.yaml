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
  papers:
    from: papers.xml
    format: pubmed
    match:
      - type: foaf:Person
        against: hr
        fields:
          given: {path: "obo:ARG_2000028/vcard:hasName/vcard:givenName", against_path: "foaf:givenName"}
          family: {path: "obo:ARG_2000028/vcard:hasName/vcard:familyName", against_path: "foaf:familyName"}
          email: {path: "obo:ARG_2000028/vcard:hasEmail/vcard:email", against_path: "vcard:email"}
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

# To try it, start a server with 'oxigraph serve', and run 'stook publish portal'.
targets:
  portal:
    use: sparql
    update_url: http://127.0.0.1:7878/update
    query_url: http://127.0.0.1:7878/query
    sources: [hr, papers]
    publish: manual
