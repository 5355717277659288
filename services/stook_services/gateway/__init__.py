"""The HTTP face: SPARQL, the API, the webhook and health checks."""
