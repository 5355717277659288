# DECIPHER's haploinsufficiency predictions: BED, whose name column packs SYMBOL|probability|percentile%.
# The track line above the rows has no name, and so gives nothing.
prefixes: {cg: "http://dataexchange.clinicalgenome.org/terms/"}
sources:
  predictions:
    access: HI_Predictions.bed
    referenceFormulation: csv
    delimiter: "\t"
    columns: [chromosome, start, end, name, score, strand, thick_start, thick_end, colour]
mappings:
  score:
    sources: predictions
    s: {value: $(name), type: blank}
    po:
      - [a, cg:HaploinsufficiencyScore]
      - [dcterms:source, "http://www.decipher.org~iri"]
      - p: obo:IAO_0000136  # is about
        o:
          type: iri
          function: stook:subjectOf
          parameters:
            - [predicate, skos:prefLabel]
            - [otherwise, skos:hiddenLabel]
            - parameter: value
              value: &symbol
                function: grel:string_replace
                parameters: [[valueParameter, $(name)], [p_string_find, '/\|.*/'], [p_string_replace, ""]]
      - p: rdfs:label
        o: *symbol
      - p: obo:SEPIO_0000308  # score: the percentile
        o:
          datatype: xsd:decimal
          function: grel:string_replace
          parameters: [[valueParameter, $(name)], [p_string_find, '/.*\||%/'], [p_string_replace, ""]]
