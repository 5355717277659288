base: https://example.edu/

sources:
  people:
    from: people.csv
    format: {use: rml, mapping: people.yarrrml.yml}
