import itertools
import re

import pytest

from tests.crawls import Folder
from tests.loopback import Site, page


def calendar(hit):
    year, month = map(int, re.findall(r"\d+", hit.path))
    months = [divmod(year * 12 + month - 1 + step, 12) for step in (1, -1)]
    links = [f"/events/{year}/{month + 1:02}" for year, month in months]
    return page(f"Events {year}-{month}", *links, text=f"There are no events in {year}-{month}.")


def repeating(hit):
    return page(hit.path, "a/", "b/") if hit.path.count("/") < 3 else page(hit.path, "a/b/")


def parameters(hit):
    links = [f"{hit.path}&{name}={value}" for name, value in itertools.product(("size", "colour", "sort"), "123")]
    return page("Shop", *links, text="All of our products.")


def counter(hit):
    return page("Nothing", f"/n/{int(hit.path[3:]) + 1}", text="There is nothing here.")


@pytest.mark.parametrize(
    ("trap", "start", "reason"),
    [
        (calendar, "/events/2024/05", "calendar"),
        (repeating, "/x/", "repeating path"),
        (parameters, "/shop?all=1", "parameters"),
        (counter, "/n/1", "copies"),
    ],
)
def test_a_trap_ends_by_itself_stays_ended_and_is_reported(tmp_path, trap, start, reason):
    with Site({"/": page("home", start, "/real"), "/real": page("real"), "/robots.txt": ""}, fallback=trap) as site:
        folder = Folder(tmp_path, "trap_budget = 30")
        folder.crawl(site.url(), "--depth", 100000, "--delay", 0, "--max-pages", 400)
        first = folder.pages()
        folder.crawl("--max-pages", 400)
    assert "/real" in first and len(first) < 200
    assert folder.pages() == first
    assert reason in [cut["reason"] for cut in folder.status()["cut"]]
    assert "a trap" in folder.run("status").out


def test_many_similar_urls_with_words_of_their_own_are_crawled_whole(tmp_path):
    def item(hit):
        number = int(hit.path.rpartition("=")[2])
        return page(f"Item {number}", *[f"/item?date=2020-01&id={number + 1}"] * (number < 149))

    with Site({"/robots.txt": ""}, fallback=item) as site:
        folder = Folder(tmp_path, "trap_budget = 10")
        folder.crawl(site.url("/item?date=2020-01&id=0"), "--depth", 1000, "--delay", 0)
    assert len(folder.pages()) == 150
