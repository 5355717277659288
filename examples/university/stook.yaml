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
    after: [hr]
