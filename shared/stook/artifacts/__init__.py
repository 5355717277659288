"""Immutable files named by their hash, and the disk primitives that keep them safe."""
