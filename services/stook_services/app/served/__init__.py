"""Stook as running services: all in one process, or each on its own with NATS between them."""
