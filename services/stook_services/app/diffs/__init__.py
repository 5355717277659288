"""What changed: by entity, by row, or as a patch."""
