prefixes:
  ex: https://example.edu/individual/

mappings:
  person:
    sources: [people.csv~csv]
    s: ex:person-$(id)
    po:
      - [a, foaf:Person]
      - [rdfs:label, $(given) $(family)]
      - [foaf:givenName, $(given)]
      - [foaf:familyName, $(family)]
      - [vcard:email, $(email)]

  department:
    sources: [departments.csv~csv]
    s: ex:department-$(code)
    po:
      - [a, vivo:AcademicDepartment]
      - [rdfs:label, $(name)]
      - [obo:BFO_0000050, ex:college-$(college)~iri]

  position:
    sources: [positions.csv~csv]
    s: ex:position-$(id)
    po:
      - [a, vivo:Position]
      - [rdfs:label, $(title)]
      - [schema:startDate, $(start), xsd:date]
      - [schema:endDate, $(end), xsd:date]
      - p: vivo:relates
        o:
          - mapping: person
            condition: {function: equal, parameters: [[str1, $(person)], [str2, $(id)]]}
          - mapping: department
            condition: {function: equal, parameters: [[str1, $(department)], [str2, $(code)]]}
