import json

import pytest

from tests.crawls import Folder
from tests.loopback import Reply, Site, page, redirect


def flat(count):
    paths = [f"/{number}" for number in range(count)]
    return {"/": page("home", *paths)} | {path: page(path) for path in paths}


def test_each_word_of_the_site_removes_a_page_and_it_can_come_back(tmp_path):
    with Site(flat(7)) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--delay", 0)
        site.routes |= {
            "/": page("home", "/0", "/1", "/2", "/3", "/4", "/6"),
            "/0": Reply(status=404),
            "/1": Reply(status=410),
            "/2": page("2", head='<meta name="robots" content="noindex">'),
            "/robots.txt": "User-agent: *\nDisallow: /3",
            "/4": redirect("/6"),
        }
        folder.crawl()
        assert folder.pages() == ["/", "/6"]
        states = [folder.inspect(site.url(f"/{number}"))["state"] for number in range(6)]
        assert states == ["gone", "gone", "noindex", "robots", "redirect", "unlinked"]
        site.routes = flat(7)
        folder.crawl()
    assert folder.pages() == sorted(flat(7))


@pytest.mark.parametrize(
    "fault", [Reply(status=500), Reply(status=429), Reply(status=403), Reply(status=0), Reply(b"")], ids=repr
)
def test_a_failure_removes_neither_its_page_nor_any_that_it_may_link_to(tmp_path, fault):
    routes = {"/": page("home", "/hub", "/moved"), "/hub": page("hub", "/leaf"), "/leaf": page("leaf")}
    with Site(routes | {"/moved": page("moved")}) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        site.routes |= {"/": page("home", "/hub"), "/hub": fault, "/leaf": page("leaf again")}
        folder.crawl()
    assert folder.pages() == ["/", "/hub", "/leaf", "/moved"]
    assert folder.exported()["/leaf"]["title"] == "leaf again"
    assert "earlier copy is kept" in folder.inspect(site.url("/hub"))["explanation"]


def test_a_site_that_is_down_loses_nothing_and_the_others_are_crawled(tmp_path):
    with Site(flat(3)) as down, Site(flat(1)) as up:
        folder = Folder(tmp_path)
        folder.crawl(down.url(), up.url())
        down.stop()
        up.routes = flat(2)
        assert f"Could not fetch {down.url()}" in folder.crawl(expect=1).err
    assert len(folder.urls()) == 7


def test_an_unfinished_crawl_does_not_judge_what_is_unreachable(tmp_path):
    with Site(flat(4)) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        site.routes["/"] = page("home", "/0", "/1", "/2")
        folder.crawl("--max-pages", 2)
        assert "/3" in folder.pages()
        folder.crawl()
    assert "/3" not in folder.pages()


@pytest.mark.parametrize(
    "night",
    [
        {"/": page("We are down for maintenance")},
        {"/": flat(24)["/"]},
        {"/robots.txt": "User-agent: *\nDisallow: /"},
    ],
    ids=["unlinked", "404", "robots"],
)
def test_a_mass_removal_is_held_until_the_site_is_back_or_it_is_confirmed(tmp_path, night):
    with Site(flat(24)) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--delay", 0)
        site.routes = night
        assert "--confirm-removals" in folder.crawl(expect=1).err
        assert len(folder.pages()) == 25
        assert "held" in folder.inspect(site.url("/3"))["explanation"]
        site.routes = flat(24)
        folder.crawl("--due")
        assert len(folder.pages()) == 25 and not folder.status()["held"]
        site.routes = {"/": page("home")}
        folder.crawl(expect=1)
        folder.crawl("--confirm-removals")
    assert folder.pages() == ["/"]


def test_imported_pages_are_never_retired(tmp_path):
    with Site({"/": page("home", "/gone", "/moved"), "/moved": redirect("/")}) as site:
        records = [{"url": site.url(path), "text": path} for path in ("/gone", "/moved", "/unlinked")]
        (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
        folder = Folder(tmp_path)
        folder.run("import", tmp_path / "in.jsonl")
        folder.crawl(site.url())
        folder.crawl()
        folder.run("seeds", "--forget", site.url())
    assert folder.pages() == ["/gone", "/moved", "/unlinked"]
    assert "vanished" not in folder.inspect(site.url("/gone"))["explanation"]


def test_a_page_that_is_forbidden_goes_at_the_third_crawl_while_its_site_is_well(tmp_path):
    with Site(flat(2)) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--delay", 0)
        site.routes = dict.fromkeys(flat(2), Reply(status=403))
        for _ in range(3):
            folder.crawl(expect=1)
        site.routes = flat(2) | {"/0": Reply(status=403)}
        for flags in [], ["--due"]:
            folder.crawl(*flags)
            assert "/0" in folder.pages()
        folder.crawl("--due")
        assert folder.pages() == ["/", "/1"]
        assert "403" in folder.inspect(site.url("/0"))["explanation"]
        site.routes = flat(2)
        folder.crawl("--due")
    assert "/0" in folder.pages()


def test_a_seed_that_yields_no_page_fails_the_crawl_and_the_status_and_removes_nothing(tmp_path):
    hidden = '<meta name="robots" content="noindex">'
    with Site(flat(2)) as site, Site(flat(0)) as other:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--delay", 0)
        folder.run("index")
        site.routes["/"] = page("Closed", "/why", head=hidden)
        assert "leads to no page" in folder.crawl(expect=1).err
        folder.crawl(other.url())
        assert len(folder.urls()) == 4
        assert "leads to no page" in folder.run("status", "--max-age", 1, "--quiet", expect=1).err
        site.routes["/"] = page("Contents", "/0", "/1", head=hidden)
        folder.crawl()
    assert folder.urls() == sorted([other.url(), site.url("/0"), site.url("/1")])
    folder.run("status", "--max-age", 1)


def test_inspect_tells_why_a_crawl_has_not_stored_an_imported_page(tmp_path):
    with Site(
        {"/": page("home", "/gone", "/denied", "/private"), "/robots.txt": "User-agent: *\nDisallow: /priv"}
    ) as site:
        records = [{"url": site.url(path), "text": path} for path in ("/gone", "/denied", "/private")]
        (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
        folder = Folder(tmp_path)
        folder.run("import", tmp_path / "in.jsonl")
        folder.crawl(site.url(), "--deny", "denied")
    for path, reason in ("/gone", "404"), ("/denied", "--deny"), ("/private", "robots.txt"):
        explanation = folder.inspect(site.url(path))["explanation"]
        assert reason in explanation and "imported" in explanation and "vanished" not in explanation
