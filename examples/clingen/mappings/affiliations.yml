# ClinGen's list of affiliations, by the places of its columns: a group, and its two expert panels.
# An id is a number, which leaves out the header.
prefixes:
  agent: http://dataexchange.clinicalgenome.org/agent/
  cg: http://dataexchange.clinicalgenome.org/terms/
sources:
  groups: {access: affiliations.csv, referenceFormulation: csv, header: false}
mappings:
  group:
    sources: groups
    condition: {function: idlab-fn:inRange, parameters: [[p_test, $(2)]]}
    s:
      function: idlab-fn:concat
      parameters: [[str, "agent:"], [otherStr, {function: grel:string_trim(valueParameter = $(2))}]]
    po:
      - [a, cg:Affiliation]
      - p: skos:prefLabel
        o: {function: grel:string_trim(valueParameter = $(1))}
  variant_panel:
    sources: groups
    condition: {function: idlab-fn:inRange, parameters: [[p_test, $(8)]]}
    s:
      function: idlab-fn:concat
      parameters: [[str, "agent:"], [otherStr, {function: grel:string_trim(valueParameter = $(8))}]]
    po:
      - [a, cg:Affiliation]
      - p: skos:prefLabel
        o: {function: grel:string_trim(valueParameter = $(9))}
  gene_panel:
    sources: groups
    condition: {function: idlab-fn:inRange, parameters: [[p_test, $(10)]]}
    s:
      function: idlab-fn:concat
      parameters: [[str, "agent:"], [otherStr, {function: grel:string_trim(valueParameter = $(10))}]]
    po:
      - [a, cg:Affiliation]
      - p: skos:prefLabel
        o: {function: grel:string_trim(valueParameter = $(11))}
