"""From a store of format 1 to format 2."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from indexer.store.database import connect
from indexer.store.store import PageStore
from tests.crawls import Folder
from tests.indexer.store.test_readonly import read_only, run

# Dies as the statement with these words begins.
KILLED = """
import os, pathlib, sqlite3, sys
from indexer.store import database
def connect(*arguments, connect=sqlite3.connect, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda sql: sys.argv[2] in sql and os.kill(os.getpid(), 9))
    return db
sqlite3.connect = connect
database.connect(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), tmp_path)
    return folder


def contents(folder):
    queries = "PRAGMA user_version", "SELECT sql FROM sqlite_master", "SELECT * FROM pages", "SELECT * FROM raw"
    return [folder.sql(query) for query in queries]


def without_outline(folder):
    with closing(connect(folder.path)) as db:
        return PageStore(db).count_without_outline()


def test_a_kill_during_the_migration_loses_nothing(folder):
    before = contents(folder)
    for words in "ADD COLUMN sections", "user_version = ", "COMMIT":
        assert subprocess.run([sys.executable, "-c", KILLED, folder.path, words]).returncode == -9
        assert contents(folder) == before
    folder.run("check")
    version, _, pages, raw = contents(folder)
    assert (version, [row[: len(before[2][0])] for row in pages], raw) == ([(2,)], before[2], before[3])


def test_a_store_that_may_not_be_written_is_read_as_it_is(folder):
    with read_only(folder.path):
        exported = run(folder.path, "export")
        status = json.loads(run(folder.path, "status", "--json"))
        assert "sound" in run(folder.path, "check")
        url = json.loads(exported.partition("\n")[0])["url"]
        assert "Text" in run(folder.path, "inspect", url)
        assert "permissions" in run(folder.path, "remove", url, expect=1)
    assert folder.sql("PRAGMA user_version") == [(1,)]
    assert exported == folder.run("export").out
    assert status["pages"] == len(exported.splitlines()) == 20


def test_reprocess_adds_the_outlines(folder):
    assert without_outline(folder) == 21
    assert not any("sections" in page for page in folder.exported().values())
    folder.run("reprocess")
    assert (without_outline(folder), folder.status()["unindexed"]) == (0, 21)
    assert folder.exported()["/teas/oolong.html"]["sections"][0]["title"].startswith("Oolong")
    folder.run("check")
