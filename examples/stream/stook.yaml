# Invented curations. With no broker, try: stook stream replay dosage dump.jsonl
base: https://example.org/
prefixes: {ex: "https://example.org/terms/"}

sources:
  dosage:
    from: {use: nats, url: "nats://127.0.0.1:4222", stream: DOSAGE}
    format: {use: rdf, syntax: turtle}
    root_type: ex:Curation
