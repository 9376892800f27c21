"""The page store: one SQLite database of the frontier and the pages."""
