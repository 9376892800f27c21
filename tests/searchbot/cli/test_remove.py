import json
import signal
import sys
from contextlib import ExitStack

import pytest

from indexer.indexing.index_writer import IndexWriter
from indexer.indexing.shard_update import ShardUpdate
from indexer.store.page import Page
from tests.clusters import Twins, folder_at, spread_url, without_dask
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
        killed.setattr("indexer.indexing.shard_update.delete_unused_files", lambda *_: None)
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
