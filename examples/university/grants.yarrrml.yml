prefixes:
  ex: https://example.edu/individual/

mappings:
  grant:
    sources: [[grants.json~jsonpath, "$.grants[*]"]]
    s: ex:grant-$(number)
    condition: {function: equal, parameters: [[str1, $(status)], [str2, active]]}
    po:
      - [a, vivo:Grant]
      - [rdfs:label, $(title)]
      - [vivo:relates, "ex:investigator-$(investigators[*].key)~iri"]
      - p: vivo:freetextKeyword
        o: {function: 'grel:string_split(valueParameter = $(topics), p_string_sep = "; ")'}
      - p: schema:startDate
        o: {function: 'idlab-fn:normalizeDate(strDate = $(awarded), pattern = dd/MM/yyyy)', datatype: xsd:date}

  investigator:
    sources: [[grants.json~jsonpath, "$.grants[*].investigators[*]"]]
    s: ex:investigator-$(key)
    po:
      - [a, foaf:Person]
      - [rdfs:label, $(given) $(family)]
      - [foaf:givenName, $(given)]
      - [foaf:familyName, $(family)]
      - [vcard:email, $(email)]
