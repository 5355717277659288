"""Quads as columns of exact N-Triples terms: document, graph, subject, predicate, object, and a count n."""
