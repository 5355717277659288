"""The annotator: builds the indexes of ontologies, and answers for them over gRPC."""
