import subprocess
import sys

from searchbot.crawling import parser_pool
from tests.crawls import Folder
from tests.loopback import Site, page

# No page is known to do these things, so the parser process is given a library that does.
FAULTY = """
import os, signal, time
from searchbot.crawling import parser_pool
sound = parser_pool.parse_page
def parse_page(url, *rest):
    if url.endswith("crash"): os.kill(os.getpid(), signal.SIGKILL)
    if url.endswith("hang"): time.sleep(600)
    if url.endswith("raise"): raise RecursionError
    print("noise", flush=True)
    return sound(url, *rest)
parser_pool.parse_page = parse_page
parser_pool.main()
"""


def test_a_page_that_breaks_a_library_fails_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(parser_pool, "_PROGRAM", FAULTY)
    routes = {"/": page("home", "/crash", "/hang", "/raise", "/panic", "/good"), "/panic": "<meta"}
    with Site(routes, fallback=lambda hit: page(hit.path)) as site:
        folder = Folder(tmp_path, "timeout = 2")
        folder.crawl(site.url(), "--delay", 0)
    assert {"/", "/good"} <= set(folder.pages()) <= {"/", "/good", "/panic"}
    reasons = [folder.inspect(site.url(path))["reason"] for path in ("/crash", "/hang", "/raise")]
    assert reasons == [
        "it crashed the reader",
        "reading it took longer than 2 seconds",
        "reading it raised RecursionError, which is a bug in Searchbot",
    ]


def test_a_parser_process_starts_without_numpy_or_scrapy():
    program = "import sys, searchbot.crawling.parser_pool; sys.exit('numpy' in sys.modules or 'scrapy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
