"""How a store of an older format is brought up to date when it is opened.

To change the format, change the schema, by which new stores are made, and append a `Migration` here that
makes the same change to a store of the format before. The first takes format 1 to 2.
"""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Migration:
    """What a format adds. It is data, so that a store that may not be written can be read as if it had been applied."""

    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by table, as they end it in the schema
    statements: Sequence[str] = ()  # new tables and indexes as in the schema, and updates

    def apply(self, db: sqlite3.Connection) -> None:
        """Call it inside a transaction."""
        for table, columns in self.columns.items():
            for column in columns:
                db.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
        for statement in self.statements:
            db.execute(statement)


MIGRATIONS = [
    Migration(
        columns={
            "pages": (
                "nosnippet INTEGER NOT NULL DEFAULT 0",
                "noarchive INTEGER NOT NULL DEFAULT 0",
                "unavailable_after INTEGER",
                "custom_fields TEXT",
                "unmatched_selectors TEXT",
                "unread TEXT NOT NULL DEFAULT ''",
                "sections BLOB",
            ),
            "urls": (
                "lastmod REAL",
                "outdated INTEGER NOT NULL DEFAULT 0",
                "forbidden INTEGER NOT NULL DEFAULT 0",
                "authenticated INTEGER NOT NULL DEFAULT 0",
            ),
            "handovers": ("lastmod REAL",),
        },
        statements=(
            "CREATE TABLE faults (seed TEXT PRIMARY KEY, message TEXT NOT NULL)",
            # Office files are now read, so what was of another type is due at once.
            "UPDATE urls SET interval = NULL WHERE state = 'unsupported'",
            # Format 1 kept no lastmod, and stored "not found" pages, which look alike. Both must be read again.
            "UPDATE urls SET digest = NULL, etag = NULL, modified = NULL WHERE sitemap OR "
            "(host, gist) IN (SELECT host, gist FROM urls WHERE stored GROUP BY 1, 2 HAVING count(*) > 1)",
        ),
    ),
]


def emulate(db: sqlite3.Connection, migrations: Sequence[Migration]) -> None:
    """For this connection alone, new tables are empty and new columns hold their defaults.

    SQLite looks a name up among the temporary tables and views first, and a read-only connection may make those.
    """
    db.execute("PRAGMA temp_store = MEMORY")
    added: dict[str, list[str]] = {}
    for migration in migrations:
        for table, columns in migration.columns.items():
            for column in columns:
                added.setdefault(table, []).append(
                    f"{column.partition(' DEFAULT ')[2] or 'NULL'} AS {column.split()[0]}"
                )
        for statement in migration.statements:
            if statement.startswith("CREATE TABLE"):
                db.execute(statement.replace("CREATE", "CREATE TEMP", 1))
    for table, defaults in added.items():
        db.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {', '.join(defaults)} FROM main.{table}")
