"""A project: its settings, its environment, and the recipes made from them."""
