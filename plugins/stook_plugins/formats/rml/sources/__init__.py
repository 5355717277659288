"""The documents that a mapping reads, as records."""
