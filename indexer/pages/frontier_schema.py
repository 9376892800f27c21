"""The store's tables of seeds, URLs, robots.txt files and runs."""

STATEMENTS: tuple[str, ...] = ()
