# Each source is published in the graph BASEgraph/NAME.
base: https://example.edu/
prefixes:
  ex: https://example.edu/individual/

sources:
  people:
    from: data/                # a file, folder, glob or URL
    format: {use: rml, mapping: people.yarrrml.yml}

  # An RDF file needs no format:
  # ontology:
  #   from: ontology.ttl
