# NCBI's feature table: where each gene lies. Positions count from 1.
prefixes:
  gene: https://www.ncbi.nlm.nih.gov/gene/
  nuccore: https://www.ncbi.nlm.nih.gov/nuccore/
sources:
  features: {access: feature_table.txt, referenceFormulation: csv, delimiter: "\t"}
mappings:
  gene:
    sources: features
    condition: &is_gene {function: equal, parameters: [[str1, "$(# feature)"], [str2, gene]]}
    s: gene:$(GeneID)
    po:
      - p: obo:GENO_0000903  # has location
        o: &location {value: location-$(GeneID)-$(genomic_accession)-$(start)-$(end), type: blank}
  location:
    sources: features
    condition: *is_gene
    s: *location
    po:
      - [a, obo:GENO_0000815]
      - [obo:SO_0001248, nuccore:$(genomic_accession)~iri]  # assembly
      - [obo:GENO_0000967, nuccore:$(genomic_accession)~iri]  # has reference sequence
      - [obo:GENO_0000906, $(strand)]
      - p: obo:GENO_0000966  # has interval
        o: &interval {value: interval-$(GeneID)-$(genomic_accession)-$(start)-$(end), type: blank}
  interval:
    sources: features
    condition: *is_gene
    s: *interval
    po:
      - [a, obo:GENO_0000965]
      - [obo:GENO_0000894, $(start), xsd:integer]
      - [obo:GENO_0000895, $(end), xsd:integer]
