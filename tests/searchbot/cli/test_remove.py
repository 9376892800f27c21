import json
import signal
import sys
from contextlib import ExitStack

import pytest

from indexer.indexing.index_writer import IndexWriter
from indexer.indexing.shard_update import ShardUpdate
from indexer.store.page import Page
from tests.clusters import Twins, either_folder, folder_at, sites_on, spread_url, without_dask
from tests.corpus import store_in
from tests.crawls import Folder, wait_until
from tests.loopback import Reply, Site, page

PATHS = ["/", "/a", "/drafts/1", "/drafts/2"]


def searchable(folder, site):
    return [path for path in PATHS if folder.inspect(site.url(path))["searchable"]]


def test_removed_pages_leave_search_at_once_and_stay_out_until_undone(tmp_path):
    with Site({"/": page("home", *PATHS)}, fallback=lambda hit: page(f"{hit.path} {hit.time}")) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        folder.run("index")
        folder.run("remove", f"{site.host}/a#top")
        folder.run("remove", "--prefix", site.url("/drafts/"))
        assert searchable(folder, site) == ["/"]
        folder.crawl()
        folder.run("index")
    assert searchable(folder, site) == ["/"]
    assert "wider rule" in folder.run("remove", "--undo", site.url("/drafts/1"), expect=1).err
    folder.run("remove", "--undo", "--prefix", site.url("/drafts/"))
    assert searchable(folder, site) == ["/", "/drafts/1", "/drafts/2"]


def test_a_purge_erases_the_bytes_and_no_crawl_brings_them_back(tmp_path):
    secret = Reply(page("a", "/drafts/1", text="zqxjsecret"), headers={"ETag": '"1"'})
    with Site({"/": page("home", "/a"), "/a": secret, "/drafts/1": page("1")}) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        folder.run("index")
        assert folder.holds("zqxjsecret")
        folder.run("remove", "--purge", site.url("/a"))
        assert not folder.holds("zqxjsecret")
        folder.crawl()
        assert not folder.holds("zqxjsecret") and folder.pages() == ["/", "/drafts/1"]
        folder.run("remove", "--undo", site.url("/a"))
        folder.crawl()
    assert "/a" in folder.pages()


@pytest.mark.parametrize("shards", [False, True])
def test_a_purge_erases_the_addresses_that_only_the_page_named(tmp_path, monkeypatch, shards):
    with sites_on(0, 1) as (site, other):
        secrets = ["/zqxj-dead", other.url("/zqxj-remote"), "https://outside.example/zqxj-out"]
        body = page("a", *secrets, "/shared-dead", other.url("/behind"))
        site.routes |= {"/": page("home", "/a", "/b", "/shared-dead"), "/b": page("b")}
        site.routes["/a"] = Reply(body, headers={"ETag": '"zqxj-tag"'})
        other.routes |= {"/": page("other"), "/behind": page("behind")}
        folder = either_folder(tmp_path, monkeypatch, shards)
        folder.crawl(site.url(), other.url(), "--delay", 0)
        assert all(map(folder.holds, ["zqxj-dead", "zqxj-remote", "zqxj-out", "zqxj-tag"]))
        folder.run("remove", "--purge", site.url("/a"))
        assert not folder.holds("zqxj") and folder.inspect(site.url("/shared-dead"))["state"] == "gone"
        site.routes["/"] = page("home", "/a", "/shared-dead")
        folder.crawl()
        folder.crawl()
    assert not folder.holds("zqxj") and site.paths().count("/a") == 1
    folder.run("index")
    assert folder.inspect(other.url("/behind"))["searchable"] and not folder.inspect(site.url("/b"))["searchable"]


def test_a_page_that_is_purged_while_it_is_fetched_leaves_nothing(tmp_path):
    folder = Folder(tmp_path)

    def purge_and_answer(hit):
        with folder.spawn("remove", "--purge", site.url("/a")) as process:
            process.wait()
        return Reply(page("a", "/zqxj-link"), headers={"ETag": '"zqxj-tag"'})

    with Site({"/": page("home", "/a"), "/a": purge_and_answer}) as site:
        folder.crawl(site.url())
    assert "/a" in site.paths() and not folder.holds("zqxj")


@pytest.fixture(params=["folder", "shards"])
def unindexed(request, tmp_path, monkeypatch):
    """A folder, and the one whose store has page 0. Its URL stands in the clear in any segment that holds it."""
    without_dask(monkeypatch)
    twins = Twins(tmp_path)
    twins.put([Page(spread_url(number), text=f"word secret{number}") for number in range(30)])
    return (
        (folder_at(twins.alone), twins.alone)
        if request.param == "folder"
        else (folder_at(twins.sharded), twins.shards[0])
    )


def total(folder, query):
    return json.loads(folder.run("search", query, "--json").out)["total"]


def in_index_files(folder, url):
    return any(url.encode() in path.read_bytes() for path in folder.path.rglob("*.text"))


@pytest.mark.parametrize("flags", [[], ["--purge"]])
def test_a_page_removed_during_the_first_index_run_is_never_searchable(unindexed, monkeypatch, flags):
    (folder, owner), url, invert, removers = unindexed, spread_url(0), ShardUpdate._invert, []

    def is_removed():
        with store_in(owner) as store:
            return store.is_removed(url)

    def invert_then_remove(*arguments):
        indexed = invert(*arguments)
        if not removers:
            removers.append(stack.enter_context(folder.spawn("remove", url, *flags)))
            wait_until(is_removed)
            removers[0].send_signal(signal.SIGSTOP)
        return indexed

    with ExitStack() as stack:
        monkeypatch.setattr(ShardUpdate, "_invert", invert_then_remove)
        folder.run("index")
        assert [total(folder, word) for word in ("secret0", "word")] == [0, 29]
        removers[0].send_signal(signal.SIGCONT)
        assert removers[0].wait() == 0
    assert total(folder, "secret0") == 0
    assert not (flags and in_index_files(folder, url))


def test_a_purge_erases_what_a_killed_first_index_run_left(unindexed, monkeypatch):
    (folder, _), url = unindexed, spread_url(0)
    with monkeypatch.context() as killed:
        killed.setattr(IndexWriter, "finish", lambda *_, **__: sys.exit(9))
        killed.setattr("indexer.indexing.commits.delete_unused_files", lambda *_: None)
        folder.run("index", expect=9)
    assert in_index_files(folder, url)
    folder.run("remove", url, "--purge")
    assert not in_index_files(folder, url)


def test_an_imported_record_goes_by_its_id(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"_id": "Doc.1", "text": "one"}\n{"_id": "2", "text": "two"}')
    folder = Folder(tmp_path)
    folder.run("import", tmp_path / "in.jsonl")
    folder.run("remove", "Doc.1")
    assert folder.urls() == ["2"]
    assert folder.inspect("2")["state"] == "imported"
