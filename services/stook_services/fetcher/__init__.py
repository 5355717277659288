"""The fetcher: gets documents, stores those that changed, and plans the transform stage."""
