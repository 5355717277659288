sources:
  farm:
    from: farm.glossary
  lab:
    from: lab.glossary
    format: {use: glossary, namespace: "https://example.edu/lab/"}
    match:
      - type: skos:Concept
        against: farm
        threshold: 1
        fields:
          label: {path: "skos:prefLabel", scorer: acronym}
