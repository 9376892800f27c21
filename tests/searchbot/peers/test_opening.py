from indexer.store.page import Page
from searchbot.config import Config
from searchbot.peers.opening import open_searcher
from tests.corpus import index


def test_a_misspelt_section_is_a_fault_and_does_not_drop_the_pins(tmp_path):
    index(tmp_path, [Page("a", text="tea")])
    with open_searcher(tmp_path, Config(), None, print, compiled=False) as searcher:
        for name in "pins", "pin":
            (tmp_path / "searchbot.toml").write_text(f'[[{name}]]\nqueries = ["zzz"]\nurl = "a"')
            assert (searcher.search("zzz").total, bool(searcher.health().fault)) == (1, name == "pin")
