"""Looks after the record: backups, restores, checks, and the removal of what is no longer needed."""
