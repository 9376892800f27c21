import contextlib
import json
import os
import sqlite3
import subprocess
import sys

import pytest

from indexer.store.page import Page
from tests.clusters import Twins, folder_at, spread_url

# Root ignores permissions unless it gives up this capability.
BOUND = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
KILLED_WRITER = """
import os, pathlib, sys
from indexer.store.database import connect
connect(pathlib.Path(sys.argv[1])).execute("UPDATE pages SET removed = 1")
os.kill(os.getpid(), 9)
"""
PAUSING_READER = """
import pathlib, sys
from indexer.store.database import connect
db = connect(pathlib.Path(sys.argv[1]))
db.execute("PRAGMA cache_size = 0")
db.execute("BEGIN")
for _ in range(2):
    print(db.execute("SELECT sum(removed) FROM pages").fetchone()[0], flush=True)
    input()
"""


@pytest.fixture
def twins(tmp_path):
    twins = Twins(tmp_path / "odd ?#%20 名")
    twins.put([Page(spread_url(number), text=f"word secret{number}") for number in range(6)])
    twins.index()
    return twins


@contextlib.contextmanager
def read_only(folder):
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    try:
        assert subprocess.run([*BOUND, "touch", folder / "probe"], capture_output=True).returncode
        yield
    finally:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)


def run(folder, *arguments, expect=0):
    command = [*BOUND, sys.executable, "-m", "searchbot", *arguments, "--data", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == expect, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("layout", ["alone", "sharded"])
def test_the_commands_that_only_read_need_no_write_access(twins, layout):
    folder = getattr(twins, layout)
    with read_only(folder):
        assert json.loads(run(folder, "status", "--json"))["pages"] == 6
        assert "It is searchable" in run(folder, "inspect", spread_url(4))
        assert len(run(folder, "export").splitlines()) == 6
        assert "The page store is sound" in run(folder, "check")
        assert run(folder, "seeds") == ""
        assert spread_url(4) in run(folder, "search", "secret4")
        assert "permissions" in run(folder, "reprocess", expect=1)


def test_a_killed_writers_log_is_read_or_else_named(twins):
    folder = twins.alone
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, folder]).returncode == -9
    with read_only(folder):
        assert json.loads(run(folder, "status", "--json"))["pages"] == 0
    (folder / "pages.sqlite-shm").unlink()
    with read_only(folder):
        assert "pages.sqlite-wal, which cannot be read" in run(folder, "check", expect=1)


@pytest.mark.parametrize("writer_is_first", [True, False])
def test_a_writer_never_changes_what_a_reader_sees(twins, writer_is_first):
    folder, pipes = twins.alone, dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with contextlib.ExitStack() as stack:
        if writer_is_first:
            stack.enter_context(contextlib.closing(sqlite3.connect(folder / "pages.sqlite"))).execute("VACUUM")
        with read_only(folder):
            reader = subprocess.Popen([*BOUND, sys.executable, "-c", PAUSING_READER, folder], text=True, **pipes)
            assert stack.enter_context(reader).stdout.readline() == "0\n"
        folder_at(folder).sql("UPDATE pages SET removed = 1")
        folder_at(folder).sql("PRAGMA wal_checkpoint")
        out, err = reader.communicate("\n\n")
    assert (out, "was changed while it was being read" in err) == (("0\n", False) if writer_is_first else ("", True))
