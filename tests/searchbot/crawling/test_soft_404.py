import time

import pytest

from tests.crawls import Folder
from tests.loopback import Reply, Site, page, redirect

REAL = {"/": page("home", "/real", "/dead", "/page/old/", "/help"), "/real": page("real")}
REAL["/help"] = page("Printer not found", text="If your printer is not found, switch it on.")
MENU = "news/", "about/", "shop/"
ANSWERS = {
    "plain": lambda hit: page("Page not found", *MENU, text="Try the menu."),
    "quoting": lambda hit: page("Acme", *MENU, text=f"页面 {hit.path} 不存在。请求 {time.time_ns()}"),
    "in other words": lambda hit: page("Acme", *MENU, text="You have strayed from the path."),
    "the home page": lambda hit: REAL["/"],
    "by a redirect": lambda hit: page("404") if hit.path == "/error.html" else redirect("/error.html", 302),
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_what_a_site_answers_for_any_url_is_no_page(tmp_path, kind):
    with Site(REAL | {"/robots.txt": ""}, fallback=ANSWERS[kind]) as site:
        folder = Folder(tmp_path)
        for _ in range(2):
            site.hits.clear()
            folder.crawl(site.url(), "--delay", 0, "--max-pages", 50)
            assert folder.pages() == ["/", "/help", "/real"]
            assert len(site.paths()) < 16


def test_a_page_that_one_program_of_a_site_has_lost_is_removed(tmp_path):
    articles = {"/view.php?id=1": page("one"), "/view.php?id=2": page("two")}

    def view(hit):
        missing = page("Acme", text="Sorry, there is no such article.")
        return articles.get(hit.path, missing) if hit.path.startswith("/view.php") else None

    with Site({"/": page("home", *articles)}, fallback=view) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        del articles["/view.php?id=2"]
        folder.crawl()
    assert folder.pages() == ["/", "/view.php?id=1"]
    assert "does not exist" in folder.inspect(site.url("/view.php?id=2"))["explanation"]


def test_pages_that_are_like_the_answer_but_for_numbers_or_links_are_kept(tmp_path):
    def anything(hit):
        return (
            page("Parts", f"/part/{hit.path[-1]}", text="See the parts.")
            if "part" not in hit.path
            else page("Part", text=hit.path)
        )

    with Site({"/": page("home", "/list1", "/list2"), "/robots.txt": Reply(status=404)}, fallback=anything) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
    assert folder.pages() == ["/", "/list1", "/list2", "/part/1", "/part/2"]
