"""The table engine, and the one reader of users' tables."""
