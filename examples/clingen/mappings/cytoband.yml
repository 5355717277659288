# UCSC's cytoBand table, which has no header. Starts count from 0. Read it together with hg19.yml or hg38.yml.
# Unplaced and alternative sequences have no band's name, and so give nothing.
sources:
  bands: {access: cytoBand.txt, referenceFormulation: csv, delimiter: "\t", columns: [chromosome, start, end, band, stain]}
mappings:
  band:
    sources: bands
    s:
      function: grel:string_replace
      parameters:
        - [valueParameter, "http://dataexchange.clinicalgenome.org/terms/cytoband/$(chromosome)$(band)~iri"]
        - [p_string_find, cytoband/chr]
        - [p_string_replace, cytoband/]
    po:
      - [a, [obo:SO_0000341, obo:SO_0000110]]
      - p: rdfs:label
        o: {function: "grel:string_substring(valueParameter = $(chromosome)$(band), p_int_i_from = 3)"}
      - p: obo:GENO_0000903  # has location
        o: &location {value: location-$(chromosome)-$(band), type: blank}
  location:
    sources: bands
    s: *location
    po:
      - [a, obo:GENO_0000815]
      - p: obo:GENO_0000967  # has reference sequence: what follows the chromosome's name in the assembly's list
        o:
          type: iri
          function: idlab-fn:concat
          parameters:
            - [str, "https://www.ncbi.nlm.nih.gov/nuccore/"]
            - parameter: otherStr
              value:
                function: grel:string_match
                parameters:
                  - [p_regex, '/\w+=(\S+).*/']
                  - parameter: valueParameter
                    value:
                      function: grel:string_substring
                      parameters:
                        - [valueParameter, $(_sequences)]
                        - parameter: p_int_i_from
                          value:
                            function: grel:string_indexOf
                            parameters: [[valueParameter, $(_sequences)], [string_sub, $(chromosome)=]]
      - p: obo:GENO_0000966  # has interval
        o: &interval {value: interval-$(chromosome)-$(band), type: blank}
  interval:
    sources: bands
    s: *interval
    po:
      - [a, obo:GENO_0000965]
      - [obo:GENO_0000894, $(start), xsd:integer]
      - [obo:GENO_0000895, $(end), xsd:integer]
