import os

import pytest

from indexer import Searcher
from indexer.search import settings
from indexer.store.page import Page
from tests.corpus import index

PIN = '[[pins]]\nqueries = ["zzz"]\nurl = "b"\n'
FILES = '[synonyms]\nfiles = ["synonyms.txt"]\n'


@pytest.fixture
def searcher(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "_INTERVAL", 0)
    index(tmp_path, [Page("a", "tea", text="with milk and sugar"), Page("b", "pot", text="tea tea")])
    return Searcher(tmp_path, compiled=False)


def urls(searcher, query):
    return [url for url, _ in searcher.top(query)]


@pytest.mark.parametrize(
    ("text", "query", "before", "after"),
    [
        (PIN, "zzz", [], ["b"]),
        ('[synonyms]\ngroups = [["牛奶", "milk"]]', "牛奶", [], ["a"]),
        ("[ranking]\ntitle = 0", "tea", ["a", "b"], ["b", "a"]),
        ('[words]\nstop = ["tea"]', "milk tea", ["a", "b"], ["a"]),
    ],
)
def test_a_file_that_is_made_and_deleted_is_followed(searcher, tmp_path, text, query, before, after):
    assert urls(searcher, query) == before
    (tmp_path / "searchbot.toml").write_text(text, encoding="utf-8")
    assert urls(searcher, query) == after
    (tmp_path / "searchbot.toml").unlink()
    assert urls(searcher, query) == before


@pytest.mark.parametrize("wrong", [b"[[pins", b"[ranking]\ntitle = -1", b"\xff\xfe", FILES.encode()])
def test_wrong_settings_leave_the_old_in_force_and_are_logged_once(searcher, tmp_path, caplog, wrong):
    (tmp_path / "searchbot.toml").write_text(PIN)
    assert not searcher.health().fault
    (tmp_path / "searchbot.toml").write_bytes(wrong)
    assert urls(searcher, "zzz") == urls(searcher, "zzz") == ["b"]
    assert "settings" in searcher.health().fault and str(tmp_path) not in searcher.health().fault
    assert len(caplog.records) == 1 and str(tmp_path) in caplog.text
    (tmp_path / "searchbot.toml").write_text("")
    assert (urls(searcher, "zzz"), searcher.health().fault) == ([], "")


def test_a_synonym_file_is_followed_from_before_it_exists(searcher, tmp_path):
    (tmp_path / "searchbot.toml").write_text(FILES)
    assert searcher.health().fault
    for text, expected, wrong in ("cha, milk", "a", False), ("cha =>", "a", True), ("cha => pot", "b", False):
        (tmp_path / "synonyms.txt").write_text(text)
        assert (urls(searcher, "cha"), bool(searcher.health().fault)) == ([expected], wrong)


def test_queries_and_commits_share_one_synonym_map(searcher, tmp_path):
    first = searcher._acquire()[1].synonyms
    index(tmp_path, [Page("c", text="rum")])
    assert urls(searcher, "rum") == ["c"]
    assert searcher._acquire()[1].synonyms is first


def test_checking_costs_no_more_than_a_stat_for_each_query(searcher, tmp_path, monkeypatch):
    (tmp_path / "searchbot.toml").write_text(FILES)
    (tmp_path / "synonyms.txt").write_text("a, b")
    searcher.top("tea")
    stat, asked = os.stat, []
    monkeypatch.setattr(settings, "_INTERVAL", 3600)
    monkeypatch.setattr(os, "stat", lambda path, **options: asked.append(str(path)) or stat(path, **options))
    for _ in range(10):
        searcher.top("tea")
    assert sum(path.endswith((".toml", ".txt")) for path in asked) == 2
