import pytest

from searchbot.config.crawl import Crawl
from searchbot.frontier.crawldb import next_interval
from tests.crawls import Folder
from tests.loopback import Reply, Site, page

DAY = 86400


@pytest.mark.parametrize(
    ("header", "condition"),
    [({"ETag": '"v1"'}, "If-None-Match"), ({"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}, "If-Modified-Since")],
)
def test_an_unchanged_page_costs_nothing_and_those_behind_it_are_revisited(tmp_path, header, condition):
    with Site({"/": Reply(page("home", "/a", "/b"), headers=header), "/a": page("a"), "/b": page("b")}) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        stamps = "SELECT url, change, fetched FROM pages JOIN raw USING (id)"
        before = set(folder.sql(stamps))
        site.routes["/a"] = page("a, revised")
        folder.crawl()
    assert [hit.headers[condition] for hit in site.hits if hit.path == "/"] == [None, *header.values()]
    assert [url for url, *_ in set(folder.sql(stamps)) - before] == [site.url("/a")]
    assert folder.inspect(site.url())["status"] == 304


def test_noindex_is_seen_when_it_comes_with_a_304(tmp_path):
    def hidden(hit):
        status = 304 if "If-None-Match" in hit.headers else 200
        return Reply(page("a") * (status == 200), status, {"X-Robots-Tag": "noindex"})

    with Site({"/": page("home", "/a"), "/a": Reply(page("a"), headers={"ETag": '"1"'})}) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        site.routes["/a"] = hidden
        folder.crawl()
    assert folder.pages() == ["/"]


def test_due_visits_a_changing_page_more_often_than_a_still_one(tmp_path):
    routes = {"/": page("home", "/still", "/news"), "/still": page("still"), "/news": lambda hit: page(str(hit.time))}
    with Site(routes) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        folder.crawl("--due")
        assert len(site.paths()) == 3
        for _ in range(5):
            folder.sql("UPDATE urls SET checked = checked - ?", DAY)
            folder.crawl("--due")
    assert site.paths().count("/news") == 6
    assert 2 <= site.paths().count("/still") <= 4
    assert folder.pages() == ["/", "/news", "/still"]


def test_intervals_stay_within_their_bounds():
    assert next_interval(3600, 3600, True, Crawl()) == 3600
    assert next_interval(30 * DAY, 90 * DAY, False, Crawl()) == 30 * DAY
    assert next_interval(DAY, 60, False, Crawl()) == DAY
