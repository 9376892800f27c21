"""Killing the first commands that open a store of an older format."""

import shutil
import signal
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.soak.cron import Cron, Kill
from indexer.store.database import FILE_NAME, current_format

_TRIES = 20


def kill_migrations(cron: Cron, random: Random, events: Counter[str]) -> list[str]:
    """Each kill comes later after the store is opened than the last, until one is too late. Returns the faults."""
    (old, before), opened = _contents(cron.folder), cron.folder / f"{FILE_NAME}-shm"
    if old == current_format():
        return ["The first crawl made a store of today's format, so there is nothing to migrate."]
    for attempt in range(_TRIES):
        opened.unlink(missing_ok=True)  # a killed process leaves it, and SQLite makes it again from the log
        cron.run("searchbot check --quiet", Kill(opened.exists, 0.002 * attempt * random.random(), signal.SIGKILL))
        version, after = _contents(cron.folder)
        events[f"migration killed {'before' if version == old else 'after'} its commit"] += 1
        if after != before:
            return ["A kill during the migration changed the pages or the seeds."]
        if version != old:
            break
    return []


def _contents(folder: Path) -> tuple[int, list[list[object]]]:
    """The format, and the rows. They are read from a copy, to leave the recovery to the next command."""
    with TemporaryDirectory() as scratch:
        for path in folder.glob(f"{FILE_NAME}*"):
            shutil.copy(path, scratch)
        with closing(sqlite3.connect(Path(scratch, FILE_NAME))) as db:
            queries = "SELECT id, url, state FROM pages", "SELECT * FROM raw", "SELECT * FROM seeds"
            return db.execute("PRAGMA user_version").fetchone()[0], [db.execute(each).fetchall() for each in queries]
