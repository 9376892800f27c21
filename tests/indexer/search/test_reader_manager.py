import pytest

from indexer import Searcher
from indexer.index.segment import Segment
from indexer.search import reader_manager
from indexer.store.page import Page
from tests.corpus import index


def urls(searcher):
    return sorted(url for url, _ in searcher.top("tea"))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kind", ["postings", "text", "state", "manifest"])
def test_the_last_good_commit_answers_until_a_damaged_one_is_mended(tmp_path, caplog, monkeypatch, compiled, kind):
    monkeypatch.setattr(reader_manager, "_RETRY", 0)
    index(tmp_path, [Page("old", text="tea")])
    with Searcher(tmp_path, compiled=compiled) as searcher:
        index(tmp_path, [Page("new", text="tea")])
        path = max((tmp_path / "index").glob(f"*{kind}"))
        sound = path.read_bytes()
        path.write_bytes(sound[:17] + bytes([sound[17] ^ 1]) + sound[18:])
        assert urls(searcher) == urls(searcher) == ["old"]
        assert searcher.health().fault
        [record] = caplog.records
        assert path.name in record.message
        path.write_bytes(sound)
        assert urls(searcher) == ["new", "old"]
        assert not searcher.health().fault


def test_a_bug_is_not_taken_for_damage(tmp_path, monkeypatch):
    index(tmp_path, [Page("old", text="tea")])
    monkeypatch.setattr(Segment, "decode", lambda *arguments: [][0])
    with pytest.raises(IndexError):
        Searcher(tmp_path, compiled=False).search("tea")


def test_warming_up_takes_no_page_for_a_query_with_syntax(tmp_path):
    index(tmp_path, [Page("old", text="Using AND, OR and NOT with tea")])
    with Searcher(tmp_path) as searcher:
        searcher.warm()
        assert urls(searcher) == ["old"]


def test_a_generation_that_two_queries_open_at_once_is_remembered_once(tmp_path):
    index(tmp_path, [Page("old", text="tea")])
    manager = reader_manager.ReaderManager(tmp_path, compiled=False)
    index(tmp_path, [Page("new", text="tea")])
    assert manager._remember(manager._open_latest()) is manager.generation(2) is manager.current()
    assert [reader.manifest.generation for reader in manager.recent] == [1, 2]


def test_pages_of_equal_rank_are_listed_alike_however_the_index_grew(tmp_path):
    for number in range(3):
        index(tmp_path, [Page(f"{number}-{each}", text="tea") for each in range(5)])
    grown = Searcher(tmp_path, compiled=False).most_linked(4)
    index(tmp_path, merge=True)
    assert [page.url for page in grown] == [page.url for page in Searcher(tmp_path, compiled=False).most_linked(4)]
