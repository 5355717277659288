"""The record as a whole: what it needs, what it may give up, and whose its artifacts are."""
