import random
import threading
from collections import deque

import pytest

from tests.crawls import Folder
from tests.loopback import Reply, Site, page

TREE = {"/": ["/a", "/b"], "/a": ["/a1", "/a2"], "/a1": ["/a11"], "/b": ["/b1", "/b2"]}


def site_of(graph):
    paths = {*graph, *(path for links in graph.values() for path in links)}
    return Site({path: page(path, *graph.get(path, ())) for path in paths})


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("dfs", ["/", "/a", "/a1", "/a11", "/a2", "/b", "/b1", "/b2"]),
        ("bfs", ["/", "/a", "/b", "/a1", "/a2", "/b1", "/b2", "/a11"]),
    ],
)
def test_a_tree_is_visited_in_exact_order_even_across_runs(tmp_path, order, expected):
    with site_of(TREE) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--order", order, "--concurrency", 1, "--max-pages", 3)
        assert site.paths() == expected[:3]
        folder.crawl()
    assert site.paths() == expected


def test_priority_takes_the_most_linked_page_first(tmp_path):
    graph = {"/": ["/a", "/b", "/c"], "/a": ["/a1", "/popular"], "/b": ["/b1", "/popular"], "/c": ["/c1", "/popular"]}
    with site_of(graph) as site:
        Folder(tmp_path).crawl(site.url(), "--order", "priority", "--concurrency", 1)
    assert [path for path in site.paths() if path not in graph][:1] == ["/popular"]


def test_priority_heeds_the_sitemap(tmp_path):
    weights = {"/low": 0.1, "/high": 1.0, "/middle": 0.5}
    with site_of({"/": [], **dict.fromkeys(weights, ())}) as site:
        entries = "".join(f"<url><loc>{site.url(p)}</loc><priority>{w}</priority></url>" for p, w in weights.items())
        site.routes |= {"/robots.txt": "Sitemap: /map.xml", "/map.xml": f"<urlset>{entries}</urlset>"}
        Folder(tmp_path).crawl(site.url(), "--order", "priority", "--concurrency", 1)
    assert site.paths() == ["/", "/map.xml", "/high", "/middle", "/low"]


@pytest.mark.parametrize("order", ["dfs", "bfs", "priority"])
def test_a_depth_limit_reaches_exactly_the_pages_within_it(tmp_path, order):
    rng = random.Random(7)
    paths = ["/", *(f"/{number}" for number in range(90))]
    graph = {path: rng.sample(paths, 3) for path in paths}
    depths, queue = {"/": 0}, deque(["/"])
    while queue:
        for link in graph[path := queue.popleft()]:
            if link not in depths and depths[path] < 4:
                depths[link] = depths[path] + 1
                queue.append(link)
    with site_of(graph) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--order", order, "--depth", 4, "--delay", 0, "--concurrency", 3)
    assert 20 < len(depths) < len(paths)
    assert {path: record["depth"] for path, record in folder.exported().items()} == depths
    assert sorted(site.paths()) == sorted(depths)


def test_a_stuck_host_starves_no_other(tmp_path):
    done = threading.Event()
    chain = {f"/{number}": page(f"p{number}", f"/{number + 1}") for number in range(10)}
    chain["/10"] = lambda hit: done.set() or page("last")
    stuck = {"/": page("stuck", *(f"/{number}" for number in range(10)))}
    with (
        Site(stuck, fallback=lambda hit: page(hit.path) if "robots" in hit.path or done.wait(20) else Reply()) as slow,
        Site(chain) as quick,
    ):
        folder = Folder(tmp_path)
        folder.crawl(slow.url(), quick.url("/0"), "--delay", 0)
    assert len(folder.pages()) == 22


def test_a_huge_host_takes_turns_with_a_small_one(tmp_path):
    with site_of({"/": [f"/{number}" for number in range(500)]}) as huge, site_of(TREE) as small:
        Folder(tmp_path).crawl(huge.url(), small.url(), "--max-pages", 40, "--delay", 0)
    assert len(small.paths()) == 8
