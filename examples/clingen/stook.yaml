# ClinGen's base documents, then curations. Every gene, disease, group and score here is invented.
base: https://example.org/
prefixes: {cg: "http://dataexchange.clinicalgenome.org/terms/"}

include:
  - file: base.edn
    formats:
      features: {use: rml, mapping: mappings/features.yml}
      ucsc-cytoband: {use: rml, mapping: [mappings/cytoband.yml, "mappings/{assembly}.yml"]}
      hi-index: {use: rml, mapping: mappings/hi-index.yml}
      loss-intolerance: {use: rml, mapping: mappings/loss-intolerance.yml, nulls: [NA]}
      affiliations: {use: rml, mapping: mappings/affiliations.yml}
    skip: [gci-express]

sources:
  curations:
    from: inputs/actionability.jsonl
    format: actionability
    after: [hgnc, diseases]
