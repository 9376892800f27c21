import contextlib
import io

import pytest

from searchbot.cli import main
from tests.clusters import either_folder
from tests.crawls import Folder
from tests.loopback import Reply, Site, page, redirect


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["htp://site.test"], 2, "not an http or https URL"),
        (["http://site.test", "--deny", "("], 2, "not a regular expression"),
        (["http://site.test", "--concurrency", "0"], 2, "concurrency must be"),
        (["http://site.test", "--max-pages", "0"], 2, "max-pages must be"),
        (["--seeds", "missing.txt"], 1, "missing.txt"),
        ([], 1, "There are no seeds"),
    ],
)
def test_a_mistake_gets_one_line_and_makes_no_store(tmp_path, arguments, status, message):
    folder = Folder(tmp_path)
    (line,) = folder.crawl(*arguments, expect=status).err.splitlines()
    assert message in line
    assert not (folder.path / "pages.sqlite").exists()


def test_an_unreachable_site_gets_one_line(tmp_path):
    with Site() as site:
        pass
    (line,) = Folder(tmp_path).crawl(site.url(), expect=1).err.splitlines()
    assert site.url() in line and "connection refused" in line


@pytest.mark.parametrize("shards", [False, True])
@pytest.mark.parametrize("path", ["/missing", "/moved", "/private"])
def test_a_seed_that_gives_no_page_counts_as_failed_and_a_dead_link_does_not(tmp_path, monkeypatch, path, shards):
    routes = {"/": page("home", "/dead"), "/moved": redirect("/missing"), "/robots.txt": "User-agent: *\nDisallow: /p"}
    folder = either_folder(tmp_path, monkeypatch, shards)
    with Site(routes) as site:
        assert "1 failed" in folder.crawl(site.url(), site.url(path), "--delay", 0, expect=1).err
    status = folder.status()
    assert (status["failed"], status["hosts"][0]["failed"], status["runs"][0]["failed"]) == (1, 1, 1)


def test_a_data_folder_that_cannot_be_made_gets_one_line(tmp_path):
    folder = Folder(tmp_path)
    folder.path = folder.path / "searchbot.toml" / "data"
    (line,) = folder.crawl("http://site.test", expect=1).err.splitlines()
    assert "Cannot use" in line


def test_a_seed_file_gives_categories_and_quiet_prints_nothing(tmp_path):
    with Site({"/": page("home", "/a"), "/a": page("a")}) as news, Site({"/docs": page("docs")}) as docs:
        (tmp_path / "seeds.txt").write_text(f"# 站点\r\n{news.url()}\t新闻\r\n\r\n {docs.host}/docs\r\n", "utf-16")
        folder = Folder(tmp_path)
        result = folder.crawl("--seeds", tmp_path / "seeds.txt", "--category", "other", "--quiet")
    assert result.out + result.err == ""
    categories = {path: record["category"] for path, record in folder.exported().items()}
    assert categories == {"/": "新闻", "/a": "新闻", "/docs": "other"}


@pytest.mark.parametrize("shards", [False, True])
def test_the_progress_bar_shows_the_url_and_the_count_of_errors(tmp_path, monkeypatch, shards):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    slow = Reply(page("slow"), delay=0.3)  # the bar is drawn ten times a second at most
    with Site({"/": page("home", "/bad", "/a", "/b", "/c"), "/bad": Reply(status=400)}, fallback=slow) as site:
        folder = either_folder(tmp_path, monkeypatch, shards)
        with contextlib.redirect_stderr(Terminal()) as terminal, pytest.raises(SystemExit):
            main(["crawl", site.url(), "--concurrency", "1", "--delay", "0", "--data", str(folder.path)])
    assert f"1 error, {site.origin}/" in terminal.getvalue()
