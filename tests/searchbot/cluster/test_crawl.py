"""What the shards must decide together. They run in this process; test_scheduler.py has them on Dask."""

import json

import pytest

from searchbot.cluster.shard_crawl import ShardCrawl
from tests.clusters import COUNT, sites_on, without_dask
from tests.crawls import Folder, wait_until
from tests.loopback import Reply, page, redirect

ANYWHERE = ("--scope", "any", "--delay", "0", "--shards", COUNT)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    without_dask(monkeypatch)
    return Folder(tmp_path, 'allow_private = ["127.0.0.1"]', "retries = 0")


@pytest.fixture
def sites():
    with sites_on(0, 1) as sites:
        yield sites


def depths(folder):
    return {page["title"]: page["depth"] for page in map(json.loads, folder.run("export").out.splitlines())}


def test_depth_is_by_the_shortest_path_though_it_arrives_last(folder, sites):
    a, b = sites

    def late(hit):
        wait_until(lambda: "/far" in b.paths())
        return page("slow", b.url("/far"))

    a.routes = {"/": page("seed", "/slow", b.url("/1")), "/slow": late, "/end": page("end", "/beyond")}
    b.routes = {"/1": page("1", "/2"), "/2": page("2", "/far"), "/far": page("far", a.url("/end"))}
    folder.crawl(a.url(), *ANYWHERE, "--depth", 3)
    assert depths(folder) == {"seed": 0, "slow": 1, "1": 1, "2": 2, "far": 2, "end": 3}
    assert sorted(a.paths() + b.paths()) == ["/", "/1", "/2", "/end", "/far", "/slow"]
    assert folder.inspect(a.url("/beyond"))["state"] == "cut"


def test_a_seed_that_redirects_to_another_shard_takes_its_scope_there(folder, sites):
    a, b = sites
    a.routes = {"/": redirect(b.url("/home"))}
    b.routes = {"/home": page("home", "/next"), "/next": page("next")}
    folder.crawl(a.url(), "--shards", COUNT, "--delay", 0)
    assert depths(folder) == {"home": 0, "next": 1}
    assert f"Location: {b.url('/home')}" in folder.run("export", "--format", "warc").out
    b.routes["/home"] = Reply(status=500)
    assert f"Could not fetch {b.url('/home')}" in folder.crawl(expect=1).err
    assert len(depths(folder)) == 2


def test_max_pages_counts_all_shards_and_the_next_run_goes_on(folder, sites):
    for site, other in sites, sites[::-1]:
        site.routes = {f"/{n}": page(f"{site.port} {n}", f"/{(n + 1) % 6}", other.url(f"/{n}")) for n in range(6)}
    assert "still queued" in folder.crawl(sites[0].url("/0"), *ANYWHERE, "--max-pages", 5).err
    assert len(depths(folder)) == 5
    folder.crawl()
    assert [sorted(site.paths()) for site in sites] == [sorted(site.routes) for site in sites]


def test_a_page_leaves_only_when_no_shard_can_hold_a_link_to_it(folder, sites):
    a, b = sites
    a.routes = {"/": page("seed", "/list", b.url("/x")), "/list": page("list")}
    a.routes["/other"] = page("other seed", b.url("/y"))
    b.routes = {"/x": page("x"), "/y": page("y")}
    folder.crawl(a.url(), a.url("/other"), *ANYWHERE)
    a.routes |= {"/": page("seed", "/list"), "/list": Reply(status=503)}
    folder.crawl(a.url())
    assert "x" in depths(folder), "the link may have moved to the page that failed"
    assert a.paths().count("/other") == b.paths().count("/y") == 1
    a.routes["/list"] = page("list")
    folder.crawl()
    assert set(depths(folder)) == {"seed", "list", "other seed", "y"}


def test_a_crawl_that_died_as_it_ended_on_some_shards_loses_no_page(folder, sites, monkeypatch):
    a, b = sites
    a.routes = {"/": page("seed", b.url("/")), "/back": page("back")}
    b.routes = {"/": page("bridge", a.url("/back"))}
    end = ShardCrawl.end

    def die_after_the_first(job, settled):
        if ended:
            raise OSError("killed")
        ended.append(job)
        return end(job, settled)

    with monkeypatch.context() as dying:
        ended = []
        dying.setattr(ShardCrawl, "end", die_after_the_first)
        folder.crawl(a.url(), *ANYWHERE, expect=1)
    folder.crawl()
    assert depths(folder) == {"seed": 0, "bridge": 1, "back": 2}
    assert sorted(a.paths() + b.paths()) == ["/", "/", "/back"]


def test_narrowing_a_seed_retires_what_is_outside_and_forgetting_it_the_rest(folder, sites):
    a, b = sites
    a.routes = {"/": page("seed", b.url("/")), "/back": page("back", b.url("/deep"))}
    b.routes = {"/": page("bridge", a.url("/back")), "/deep": page("deep")}
    folder.crawl(a.url(), *ANYWHERE)
    folder.crawl("--depth", 2)
    assert set(depths(folder)) == {"seed", "bridge", "back"}
    assert folder.run("seeds").out.startswith(f"{a.url()} --order dfs --depth 2 ")
    folder.run("seeds", "--forget", a.url())
    assert (depths(folder), folder.run("seeds").out) == ({}, "")
