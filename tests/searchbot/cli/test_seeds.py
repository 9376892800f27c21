from tests.crawls import Folder
from tests.loopback import Site, page


def test_options_are_remembered_and_urls_choose_what_is_crawled(tmp_path):
    with Site({"/": page("one", "/a"), "/a": page("a")}) as one, Site({"/": page("two")}) as two:
        folder = Folder(tmp_path)
        folder.crawl(one.url(), "--depth", 0, "--deny", "a b")
        folder.crawl(two.url())
        assert one.paths() == ["/"]
        folder.crawl()
    assert one.paths() == two.paths() == ["/", "/"]
    assert f"{one.url()} --order dfs --depth 0 --scope host --deny 'a b'" in folder.run("seeds").out


def test_narrowing_retires_what_is_left_outside_with_no_hold_and_widening_brings_it_back(tmp_path):
    routes = {"/": page("home", "/a", *(f"/tag/{number}" for number in range(25))), "/a": page("a", "/deep")}
    with Site(routes, fallback=lambda hit: page(hit.path)) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--delay", 0)
        folder.crawl(site.url(), "--deny", "/tag/", "--depth", 1, "--category", "docs")
        assert {path: record["category"] for path, record in folder.exported().items()} == {"/": "docs", "/a": "docs"}
        folder.crawl(site.url(), "--deny", "", "--depth", 2, "--due")
    assert len(folder.pages()) == 28


def test_forgetting_a_seed_drops_the_pages_that_only_it_leads_to(tmp_path):
    routes = {"/one": page("one", "/shared", "/own"), "/two": page("two", "/shared")}
    with Site(routes, fallback=lambda hit: page(hit.path)) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url("/one"), site.url("/two"))
        folder.crawl(site.url("/two"))
        assert len(folder.pages()) == 4
    folder.run("seeds", "--forget", site.url("/one"))
    assert folder.pages() == ["/shared", "/two"]
    assert "is not a seed" in folder.run("seeds", "--forget", site.url("/one"), expect=1).err
