"""The page store: one SQLite database, to which the application adds its frontier's tables."""
