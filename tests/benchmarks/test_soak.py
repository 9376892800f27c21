import json
import threading
from types import SimpleNamespace

from benchmarks.soak.comparison import page_differences, search_differences
from benchmarks.soak.nights import Plan, soak
from benchmarks.soak.visitor import Visitor
from indexer import Searcher
from indexer.store.page import Page
from tests.corpus import index
from tests.loopback import Site


def test_nights_of_changes_and_kills_end_as_a_fresh_crawl_would(tmp_path):
    # With this seed, one night has an outage, and both crawls are well under way when they are killed.
    plan = Plan(seed=67, nights=2, pages=40, revisit_days=1, queries=20, kills=1, outages=0.5)
    report = soak(plan, tmp_path, print)
    assert report.faults == []
    assert report.pages > 40
    assert report.answered
    assert report.events["outage"]
    assert report.events["crawl killed"]


def test_the_visitor_reports_a_restricted_page_that_an_outsider_is_shown():
    stop = threading.Event()
    with Site(fallback=lambda hit: stop.set() or '{"url": "http://127.0.0.1:1/pay"}') as leaky:
        visitor = Visitor(int(leaky.host.rpartition(":")[2]), "http://127.0.0.1:1")
        visitor.browse(lambda: "pay", [], stop)
    assert "An outsider was shown" in visitor.faults[0]


def test_the_comparison_sees_a_page_that_is_stale_or_out_of_place(tmp_path):
    index(tmp_path / "fresh", [Page("a", text="same"), Page("b", text="edited twice"), Page("new", text="moved")])
    index(tmp_path / "stale", [Page("a", text="same"), Page("b", text="edited once"), Page("old", text="moved")])
    with Searcher(tmp_path / "stale", compiled=False) as stale:
        visitor = SimpleNamespace(
            search=lambda groups, q, model, n: json.loads(json.dumps(stale.search(q, n, model=model).as_json()))
        )
        for query, fault in {"same": "", "twice": "total", "edited": "snippet", "moved": "old in the soaked"}.items():
            found = "".join(search_differences(visitor, tmp_path / "fresh", [query], []))
            assert fault in found if fault else not found
    assert len(list(page_differences({"a": {"text": "1"}, "b": {}}, {"a": {"text": "2"}, "c": {}}))) == 3
