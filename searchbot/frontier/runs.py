"""The log of runs."""

import sqlite3
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Literal

Ending = Literal["running", "finished", "stopped", "failed", "interrupted"]
GOOD = ("finished", "stopped")
_KEPT = 200


@dataclass(slots=True)
class Tally:
    fetched: int = 0  # URLs, however they answered
    stored: int = 0  # pages that are new or changed
    unchanged: int = 0
    failed: int = 0
    retired: int = 0


class RunLog:
    """The caller holds the writer's lock, so any other run that seems to be going on was killed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._started = self._sampled = time.time()
        self.tally = Tally()
        db.execute("UPDATE runs SET outcome = 'interrupted' WHERE outcome = 'running'")
        insert = "INSERT INTO runs (started, updated, outcome) VALUES (?1, ?1, 'running')"
        self.id = db.execute(insert, (self._started,)).lastrowid or 0
        last_good = f"SELECT max(id) FROM runs WHERE outcome IN {GOOD}"
        db.execute(f"DELETE FROM runs WHERE id <= ? AND id IS NOT ({last_good})", (self.id - _KEPT,))
        db.execute("DELETE FROM progress WHERE run NOT IN (SELECT id FROM runs)")
        db.execute("DELETE FROM pauses WHERE until < ?", (self._started,))

    def sample(self, queued: int) -> None:
        """Note the progress, less often as the run grows long."""
        now = time.time()
        if now - self._sampled >= min(max(1, (now - self._started) / 20), 300):
            self.write("running", queued)

    def write(self, outcome: Ending, queued: int, errors: Sequence[str] = ()) -> None:
        self._sampled = now = time.time()
        self._db.execute("INSERT INTO progress VALUES (?, ?, ?, ?)", (self.id, now, self.tally.fetched, queued))
        self._db.execute(
            "UPDATE runs SET fetched = ?, stored = ?, unchanged = ?, failed = ?, retired = ?, "
            "updated = ?, outcome = ?, errors = ? WHERE id = ?",
            (*astuple(self.tally), now, outcome, "\n".join(errors), self.id),
        )
