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
