"""The built-in plugins. They join through the same entry point and hooks as anyone else's."""

from stook.plugin import Register, hookimpl


@hookimpl
def register_fetchers(register: Register) -> None:
    register("files", "stook_plugins.fetchers.files:Files")
    register("ftp", "stook_plugins.fetchers.ftp:Ftp")
    register("http", "stook_plugins.fetchers.http:Http")
    register("kafka", "stook_plugins.fetchers.kafka:Kafka")
    register("nats", "stook_plugins.fetchers.nats:Nats")
    register("ontoportal", "stook_plugins.fetchers.ontoportal:OntoPortal")
    register("oai", "stook_plugins.fetchers.oai:Oai")
    register("pubmed", "stook_plugins.fetchers.pubmed:PubMed")
    register("rest", "stook_plugins.fetchers.rest:Rest")
    register("s3", "stook_plugins.fetchers.s3:S3")
    register("sparql", "stook_plugins.fetchers.endpoint:Sparql")
    register("vivo", "stook_plugins.fetchers.endpoint:Vivo")
    register("sql", "stook_plugins.fetchers.sql:Sql")


@hookimpl
def register_formats(register: Register) -> None:
    register("rdf", "stook_plugins.formats.rdf:Rdf")
    register("rml", "stook_plugins.formats.rml:Rml")
    register("actionability", "stook_plugins.formats.clingen.actionability:Actionability")
    register("hgnc", "stook_plugins.formats.clingen.hgnc:Hgnc")
    register("xslt", "stook_plugins.formats.xslt:Xslt")
    register("obo", "stook_plugins.formats.ontology:Obo")
    register("oai_dc", "stook_plugins.formats.works:OaiDc")
    register("pubmed", "stook_plugins.formats.works:PubMed")
    register("obographs", "stook_plugins.formats.ontology:OboGraphs")
    register("ontology", "stook_plugins.formats.ontology:Ontology")
    register("ontoportal", "stook_plugins.formats.ontology.portal:Portal")
    register("sssom", "stook_plugins.formats.ontology:Sssom")


@hookimpl
def register_steps(register: Register) -> None:
    register("annotate", "stook_plugins.steps.annotate:Annotate")
    register("change_namespace", "stook_plugins.steps.change_namespace:ChangeNamespace")
    for name in ("construct", "qualify", "shacl", "smush"):
        register(name, f"stook_plugins.steps.{name}:{name.title()}")


@hookimpl
def register_targets(register: Register) -> None:
    register("sparql", "stook_plugins.targets.sparql:Sparql")
    register("vivo", "stook_plugins.targets.sparql:Vivo")


@hookimpl
def register_functions(register: Register) -> None:
    register("grel", "stook_plugins.functions.grel:Grel")
    register("idlab", "stook_plugins.functions.idlab:Idlab")
    register("morph", "stook_plugins.functions.idlab:Morph")


@hookimpl
def register_scorers(register: Register) -> None:
    for kind in ("identifier", "name", "text", "date"):
        register(kind, f"stook_plugins.scorers.kinds:{kind.title()}")
    for name in (
        "CaseInsensitiveInitialTest", "EqualityExtraTest", "EqualityIgnoreCaseTest", "EqualityTest", "InitialCompare",
        "NameCompare", "NameExtraCompare", "NormalizedDamerauLevenshteinDifference",
        "NormalizedDoubleMetaphoneDifference", "NormalizedLevenshteinDifference", "NormalizedSoundExDifference",
        "NormalizedTypoDifference", "SubstringCompare",
    ):  # fmt: skip
        register(name, f"stook_plugins.scorers.harvester:{name}")
