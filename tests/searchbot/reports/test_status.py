import subprocess
import sys

from tests.crawls import Folder
from tests.loopback import Reply, Site, page

TEXT = " ".join(f"word{number}" for number in range(60))


def crawled(tmp_path):
    routes = {"/": page("home", "/a", "/copy", "/broken", "/last", "/next"), "/broken": Reply(status=500)}
    routes |= {"/a": page("same", text=TEXT), "/copy": page("same", text=TEXT), "/last": page("\x1b[2Jlast")}
    with Site(routes) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--concurrency", 1, "--max-pages", 4)
    return folder, site


def test_status_counts_and_inspect_explains(tmp_path):
    folder, site = crawled(tmp_path)
    assert "not yet indexed" in folder.inspect(site.url())["explanation"]
    assert "searchbot index" in folder.run("status").out
    folder.run("index")
    status = folder.status()
    counts = [status[key] for key in ("pages", "duplicates", "queued", "failed", "indexed", "segments", "unindexed")]
    assert counts == [4, 1, 1, 1, 3, 1, 0]
    assert status["hosts"][0]["states"] == {"page": 4, "failed": 1}
    assert status["errors"][0]["reason"] == "it answered HTTP 500"
    assert (status["progress"][-1]["fetched"], status["advice"]) == (5, [])
    expected = {"/": "is searchable", "/copy": "duplicate of", "/broken": "500", "/next": "queued", "/x": "No seed"}
    for path, words in expected.items():
        assert words in folder.run("inspect", site.url(path)).out
    assert "\x1b" not in folder.run("inspect", site.url("/last")).out


def test_max_age_wants_a_recent_good_run_of_each_kind(tmp_path):
    folder, _ = crawled(tmp_path)
    assert "no good index run" in folder.run("status", "--max-age", 1, expect=1).err
    folder.run("index")
    assert folder.run("status", "--max-age", 1, "--quiet").out == ""
    folder.sql("UPDATE runs SET updated = updated - 7200")
    folder.crawl(expect=1)  # the site has stopped
    assert "last good crawl run was 2.0 hours ago" in folder.run("status", "--max-age", 1, expect=1).err


def test_status_asks_for_reprocess_when_the_words_are_configured_anew(tmp_path):
    folder, _ = crawled(tmp_path)
    folder.configure("[words]", 'extra = ["倒排索引"]')
    assert "searchbot reprocess" in folder.run("status").out


def test_reports_do_not_load_scrapy():
    program = "import sys, searchbot.reports.tables; sys.exit('scrapy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
