import pytest

from tests.clusters import either_folder, sites_on, titles
from tests.crawls import Folder
from tests.loopback import Site, page, redirect


@pytest.mark.parametrize("shards", [False, True])
def test_a_page_that_only_another_seeds_site_links_to_is_crawled_under_its_own_options(tmp_path, monkeypatch, shards):
    folder = either_folder(tmp_path, monkeypatch, shards)
    with sites_on(0, 1) as (a, b):
        unfollowed = f'<a rel="nofollow" href="{b.url("/unfollowed")}">x</a>'
        a.routes = {"/": page("a", b.url("/hidden"), b.url("/denied"), head=unfollowed)}
        b.routes = {"/": page("b"), "/hidden": page("hidden", "/below"), "/below": page("below")}
        folder.crawl(b.url(), "--deny", "denied", "--category", "B", "--delay", 0)
        folder.crawl(a.url(), b.url())
        assert sorted(set(b.paths())) == ["/", "/below", "/hidden"]
        assert folder.inspect(b.url("/hidden"))["category"] == "B"
        folder.crawl(b.url())
        assert len(titles(folder)) == 4
        a.routes["/"] = page("a")
        folder.crawl()
    assert sorted(titles(folder).values()) == ["a", "b"]


def test_a_link_is_referred_though_the_other_seed_redirects_to_its_host_later(tmp_path):
    with Site() as a, Site() as old, Site({"/": page("new"), "/hidden": page("hidden")}) as new:
        a.routes = {"/": page("a", new.url("/hidden"))}
        old.routes = {"/": redirect(new.url())}
        folder = Folder(tmp_path, f'allow_private = ["{new.host}"]')
        folder.crawl(a.url())
        folder.crawl(old.url())
    assert new.url("/hidden") in folder.urls()
