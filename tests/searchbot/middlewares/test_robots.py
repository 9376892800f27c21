from itertools import pairwise

import pytest

from tests.crawls import Folder
from tests.loopback import Reply, Site, page, redirect

PAGES = {"/": page("home", "/open", "/private"), "/open": page("open"), "/private": page("private")}
RULES = "User-agent: *\nDisallow: /private\n"


def hops(count):
    paths = ["/robots.txt", *(f"/hop{number}" for number in range(count))]
    return {path: redirect(target) for path, target in pairwise(paths)} | {paths[-1]: RULES}


@pytest.mark.parametrize(
    ("routes", "obeyed"),
    [
        ({"/robots.txt": "\ufeffUser-agent: *\r\nDisallow: /\r\n\r\nUser-agent: searchbot\r\nDisallow: /priv"}, True),
        ({"/robots.txt": Reply(RULES, 403)}, False),
        (hops(5), True),
        (hops(6), False),
        ({"/robots.txt": "# filler\n" * 56_000 + RULES + "# filler\n" * 3_000_000 + "Disallow: /open"}, True),
    ],
    ids=["own group", "4xx", "five redirects", "more redirects", "oversized"],
)
def test_rules_are_found_as_the_rfc_says(tmp_path, routes, obeyed):
    with Site(PAGES | routes) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
    assert folder.pages() == ["/", "/open"] + ["/private"] * (not obeyed)
    assert ("/private" in site.paths()) != obeyed


def test_rules_may_be_on_another_host(tmp_path):
    with Site({"/rules": RULES}) as other, Site(PAGES | {"/robots.txt": redirect(other.url("/rules"))}) as site:
        folder = Folder(tmp_path, f'allow_private = ["{other.host}"]')
        folder.crawl(site.url())
    assert folder.pages() == ["/", "/open"]


@pytest.mark.parametrize("fault", [Reply(status=503), Reply(status=0)], ids=["5xx", "dropped"])
def test_an_unreachable_file_forbids_everything_and_removes_nothing(tmp_path, fault):
    with Site(PAGES) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        site.routes["/robots.txt"] = fault
        assert "robots.txt is unreachable" in folder.crawl(expect=1).err
        assert len(site.paths()) == len(folder.pages()) == 3
        del site.routes["/robots.txt"]
        folder.crawl()
    assert len(site.paths()) == 6


def test_a_stored_file_serves_an_unfinished_crawl_for_24_hours(tmp_path):
    with Site(PAGES) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--max-pages", 1)
        site.routes["/robots.txt"] = RULES
        folder.crawl("--max-pages", 1)
        assert [hit.path for hit in site.hits] == ["/robots.txt", "/", "/open"]
        folder.sql("UPDATE robots SET fetched = fetched - 24 * 3600")
        folder.crawl()
    assert [hit.path for hit in site.hits[3:]] == ["/robots.txt"]


def test_the_configured_user_agent_is_sent_and_chooses_the_rules(tmp_path):
    with Site(PAGES | {"/robots.txt": "User-agent: AcmeBot\nDisallow: /"}) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--depth", 0)
        folder.configure('user_agent = "AcmeBot/2 (+mailto:ops@example.com)"')
        assert "robots.txt forbids it" in folder.crawl(expect=1).err
    assert [hit.headers["User-Agent"].split("/")[0] for hit in site.hits] == ["Searchbot", "Searchbot", "AcmeBot"]


def test_a_meta_tag_may_name_the_configured_user_agent(tmp_path):
    routes = {f"/{name}": page(name, head=f'<meta name="{name}" content="noindex">') for name in ("acmesearch", "acme")}
    with Site(routes | {"/": page("home", *routes)}) as site:
        folder = Folder(tmp_path, 'user_agent = "AcmeSearch/1.0"')
        folder.crawl(site.url(), "--delay", 0)
    assert folder.pages() == ["/", "/acme"]
