"""`index` and `check`, as cron runs them."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from indexer.index import manifest
from indexer.indexing.index_writer import IndexWriter
from indexer.locks import hold
from indexer.progress import announce_wait
from indexer.store.page import Page
from searchbot.cli import main
from tests.corpus import files_of, index, put


@pytest.fixture
def folder(tmp_path):
    index(tmp_path, [Page("http://a.example/", text="one page")])
    return tmp_path


@pytest.fixture
def run(capsys):
    def run(command, folder, *arguments):
        with pytest.raises(SystemExit) as ending:
            main([command, "--data", str(folder), *arguments])
        return ending.value.code, capsys.readouterr().err

    return run


def test_with_nothing_to_do_it_says_so_without_loading_numba(folder):
    before = manifest.last_check(folder / "index")
    command = [sys.executable, "-X", "importtime", "-m", "searchbot", "index", "--data", folder]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "Nothing to do" in said
    assert "numpy" in said
    assert "numba" not in said
    assert manifest.last_check(folder / "index") > before


def test_quiet_runs_say_nothing(folder, run):
    put(folder, [Page("http://a.example/2", text="another")])
    assert run("index", folder, "--quiet", "--merge") == run("check", folder, "--quiet") == (0, "")


def test_a_second_indexer_exits_75(folder, run):
    with hold(folder / "index.lock", "test"):
        status, said = run("index", folder)
    assert status == 75
    assert "Another index run" in said


@pytest.mark.parametrize("command", [["index"], ["index", "--rebuild"], ["check"], ["search", "page"]], ids=" ".join)
def test_an_index_of_a_newer_format_is_refused_untouched(folder, run, monkeypatch, command):
    with monkeypatch.context() as patch:
        patch.setattr(manifest, "FORMAT", manifest.FORMAT + 1)
        manifest.commit(folder / "index", manifest.read_manifest(folder / "index"))
    (folder / "index" / "000002-00000000.postings").touch()
    put(folder, [Page("http://a.example/2", text="another")])
    before = files_of(folder), manifest.last_check(folder / "index")
    status, said = run(command[0], folder, *command[1:])
    assert status == 1
    assert "Upgrade Searchbot" in said
    assert (files_of(folder), manifest.last_check(folder / "index")) == before


def test_check_names_the_damaged_files_of_both_store_and_index(folder, run):
    assert run("check", folder)[0] == 0
    (lexicon,) = folder.glob("index/*.lexicon")
    lexicon.unlink()
    with closing(sqlite3.connect(folder / "pages.sqlite")) as db, db:
        db.execute("UPDATE pages SET fields = substr(fields, 1, length(fields) - 1)")
    status, said = run("check", folder)
    assert status == 1
    assert "pages.sqlite is damaged" in said
    assert f"{lexicon.name} is missing" in said


def test_a_damaged_store_does_not_cost_the_index(folder, run):
    with closing(sqlite3.connect(folder / "pages.sqlite")) as db, db:
        db.execute("UPDATE pages SET fields = x'00'")
    before = files_of(folder)
    status, said = run("index", folder, "--rebuild")
    assert status == 1
    assert "searchbot check" in said
    assert files_of(folder) == before


def test_check_does_not_take_a_full_disk_for_damage(folder):
    script = 'ulimit -f 0; exec "$0" -B -m searchbot check --data "$1"'
    said = subprocess.run(["sh", "-c", script, sys.executable, folder], capture_output=True, text=True).stderr
    assert "free space" in said
    assert "damaged" not in said
    assert "The index is sound" in said


def test_check_takes_an_index_without_its_store(folder, run):
    (folder / "pages.sqlite").unlink()
    assert run("check", folder) == (0, "There is no page store.\nThe index is sound: pages 1, files 9.\n")


@pytest.mark.parametrize("command", ["index", "check"])
def test_a_mistyped_folder_is_an_error_and_is_not_made(tmp_path, run, command):
    status, said = run(command, tmp_path / "nowhere")
    assert status == 1
    assert "--data" in said
    assert not (tmp_path / "nowhere").exists()


@pytest.mark.parametrize(("flags", "said"), [([], 1), (["--quiet"], 0)])
def test_a_command_says_once_why_it_waits(tmp_path, capsys, monkeypatch, flags, said):
    put(tmp_path, [Page("a", text="tea")])
    monkeypatch.setattr(IndexWriter, "append", lambda *_: [announce_wait("Compiling.") for _ in range(3)])
    with pytest.raises(SystemExit):
        main(["index", "--data", str(tmp_path), *flags])
    assert capsys.readouterr().err.count("Compiling.") == said
