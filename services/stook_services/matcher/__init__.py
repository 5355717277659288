"""The matcher: decides which quads a source publishes."""
