"""Publishes to the targets that the project lists."""
