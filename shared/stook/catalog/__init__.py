"""The SQL database of runs, versions, documents and errors. Each table is defined by the module that owns it."""
