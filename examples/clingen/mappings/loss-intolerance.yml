# gnomAD 2.1.1's constraint by gene. Read it with nulls: [NA].
# The column (ExAC's pLI, not gnomAD's own) and the class are those that ClinGen's service uses.
prefixes: {cg: "http://dataexchange.clinicalgenome.org/terms/"}
sources:
  metrics: {access: lof_metrics.by_gene.txt, referenceFormulation: csv, delimiter: "\t"}
mappings:
  score:
    sources: metrics
    s: {value: $(gene)-$(exac_pLI), type: blank}
    po:
      - [a, cg:TriplosensitivityScore]
      - [dcterms:source, "http://www.gnomad.org~iri"]
      - [rdfs:label, $(gene)]
      - [obo:SEPIO_0000308, $(exac_pLI), xsd:double]
      - p: obo:IAO_0000136  # is about
        o:
          type: iri
          function: stook:subjectOf
          parameters: [[value, $(gene)], [predicate, skos:prefLabel], [otherwise, skos:hiddenLabel]]
        condition: {function: idlab-fn:notEqual, parameters: [[valueParameter, $(exac_pLI)], [valueParameter2, ""]]}
