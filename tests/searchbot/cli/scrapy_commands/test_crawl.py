import json
import os
import subprocess
import sys

import pytest

from indexer.errors import UsageError
from searchbot.cli.scrapy_commands.crawl import parse_arguments
from tests.crawls import Folder
from tests.loopback import Site, page


def scrapy_crawl(folder, *arguments):
    command = [sys.executable, "-m", "scrapy", "crawl", "web", "-s", f"SEARCHBOT_DATA={folder.path}", *arguments]
    environment = os.environ | {"SCRAPY_SETTINGS_MODULE": "searchbot.settings"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_scrapy_crawl_is_the_same_crawl_with_settings_and_feeds(tmp_path):
    with Site({"/": page("首页", "/a"), "/a": page("a", "/b"), "/b": page("b")}) as site:
        folder, feed = Folder(tmp_path), tmp_path / "feed.jsonl"
        seeds = f"seeds=http://ann:s3cret@{site.host}/"
        result = scrapy_crawl(folder, "-a", seeds, "-a", "depth=1", "-s", "USER_AGENT=Mine", "-L", "DEBUG", "-O", feed)
    assert result.returncode == 0, result.stderr
    assert folder.pages() == ["/", "/a"]
    assert [json.loads(line)["title"] for line in feed.read_text().splitlines()] == ["首页", "a"]
    assert {hit.headers["User-Agent"] for hit in site.hits} == {"Mine"}
    assert "s3cret" not in result.stderr and "WARNING" not in result.stderr


def test_scrapy_crawl_exits_1_when_a_seed_fails(tmp_path):
    with Site() as site:
        result = scrapy_crawl(Folder(tmp_path), "-a", f"seeds={site.url()}")
    assert result.returncode == 1
    assert f"Could not fetch {site.url()}" in result.stderr and "Traceback" not in result.stderr


def test_arguments_are_read_as_the_flags_are(tmp_path):
    options = parse_arguments(
        {"seeds": "http://a.test/x,y, http://b.test", "max_pages": "5", "due": "True", "deny": "a|b"}
    )
    assert [seed.url for seed in options.seeds] == ["http://a.test/x,y", "http://b.test/"]
    assert (options.max_pages, options.due, options.changes) == (5, True, {"deny": ("a|b",)})
    (tmp_path / "list").write_text("a.test news\n")
    assert parse_arguments({"seeds": str(tmp_path / "list")}).seeds[0].category == "news"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("dpeth", "1", "nearest is depth"), ("depth", "x", "whole number"), ("order", "x", "one of dfs")],
)
def test_a_wrong_argument_is_named(name, value, message):
    with pytest.raises(UsageError, match=message):
        parse_arguments({name: value})
