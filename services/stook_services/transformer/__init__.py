"""The transformer: turns documents into quads, and those into a change to the transformed layer."""
