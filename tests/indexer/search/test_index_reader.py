import pytest

from indexer import Searcher
from indexer.index.segment import Segment
from indexer.search import index_reader
from indexer.store.page import Page
from tests.corpus import index


def urls(searcher):
    return sorted(url for url, _ in searcher.top("tea"))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kind", ["postings", "text", "state", "manifest"])
def test_the_last_good_commit_answers_until_a_damaged_one_is_mended(tmp_path, caplog, monkeypatch, compiled, kind):
    monkeypatch.setattr(index_reader, "_RETRY", 0)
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
