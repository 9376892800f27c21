"""How a store of an older format is brought up to date when it is opened.

To change the format, change the schema, by which new stores are made, and append a function here that
makes the same change to a store of the format before. The first takes format 1 to 2. Each runs inside a
transaction, and must not commit.
"""

import sqlite3
from collections.abc import Callable

MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = []
