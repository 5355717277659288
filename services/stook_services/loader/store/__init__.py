"""The built-in store: Oxigraph in immutable generations, following the version log."""
