prefixes:
  ex: https://example.edu/individual/

mappings:
  person:
    sources: [people.csv~csv]
    s: ex:person-$(id)
    po:
      - [a, foaf:Person]
      - [rdfs:label, $(name)]
