"""On a real scheduler, with a worker process and a folder for each shard."""

import asyncio
import json
import shutil
import socket
import time
from collections import Counter

import distributed
import pytest

from benchmarks.cluster.machines import Machines
from searchbot.cluster import collection
from searchbot.console import Console
from tests.clusters import COUNT, QUERIES, assert_same_results, folder_at, serving_shards, sites_on, weave
from tests.corpus import ranks_of
from tests.crawls import Folder
from tests.loopback import Reply

LOOPBACK = 'allow_private = ["127.0.0.1"]'
FLAGS = ("--scope", "any", "--delay", "0", "--depth", "5")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Machines(tmp_path_factory.mktemp("dask"), COUNT) as dask:
        yield dask


@pytest.fixture
def dask(running, monkeypatch):
    monkeypatch.setattr("searchbot.cluster.scheduler.PATIENCE", 100)  # for workers that start on a busy machine
    for disk in running.disks:
        shutil.rmtree(disk, ignore_errors=True)
    return running


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    """The sites, and what one machine makes of them."""
    with sites_on(0, 1, 2, 1) as sites:
        weave(sites)
        alone = Folder(tmp_path_factory.mktemp("alone"), LOOPBACK)
        alone.crawl(sites[0].url("/0"), *FLAGS)
        alone.run("index")
        yield sites, alone, [Counter(hit.path for hit in site.hits) for site in sites]


def exported(*paths):
    lines = [line for path in paths for line in folder_at(path).run("export").out.splitlines()]
    return sorted(map(json.loads, lines), key=lambda page: page["url"])


def assert_as_on_one_machine(dask, alone, queries):
    pages = exported(*dask.disks)
    assert pages == exported(alone.path)
    assert sum(bool(page["duplicate_of"]) for page in pages) == 3
    ranks = {url: rank for shard in dask.shards() for url, rank in ranks_of(shard).items()}
    assert ranks == pytest.approx(ranks_of(alone.path), rel=1e-6)
    front = folder_at(dask.disks[0].parent)
    with serving_shards(dask.disks) as peers:
        for query in queries:
            found = front.run("search", query, "--json", "-n", 20, "--peers", ",".join(peers))
            expected = alone.run("search", query, "--json", "-n", 20)
            assert_same_results(json.loads(found.out), json.loads(expected.out))


def test_three_shards_give_what_one_machine_gives(dask, web, tmp_path):
    sites, alone, requests = web
    for site in sites:
        site.hits.clear()
    folder = Folder(tmp_path, LOOPBACK, 'blocked_files = ["blocked.txt"]')
    (folder.path / "blocked.txt").write_text("blocked.example\n")
    folder.crawl(sites[0].url("/0"), *FLAGS, "--shards", COUNT, "--cluster", dask.address)
    assert [Counter(hit.path for hit in site.hits) for site in sites] == requests
    assert {count for each in requests for count in each.values()} == {1}
    assert len(dask.shards()) == COUNT and not list(folder.path.rglob("*.sqlite"))
    assert all(len(list(disk.rglob("blocked.txt"))) == 1 for disk in dask.disks)
    folder.run("index", "--cluster", dask.address)
    assert_as_on_one_machine(dask, alone, QUERIES)
    assert "Nothing to do" in folder.run("index").err
    counts = ("pages", "duplicates", "indexed", "queued", "failed", "hosts")
    status, expected = folder.status(), alone.status()
    assert [status[name] for name in counts] == [expected[name] for name in counts]
    assert "--peers" in folder.run("search", "file", expect=1).err
    assert sorted(folder.run("export").out.splitlines()) == sorted(alone.run("export").out.splitlines())
    stranger = Folder(tmp_path / "stranger")
    refused = stranger.crawl(sites[0].url("/0"), "--shards", 2, "--cluster", dask.address, expect=1)
    assert "the shards of another folder" in refused.err
    pushed = [f"https://site{number}.example/" for number in range(3 * COUNT)]
    (tmp_path / "in.jsonl").write_text("\n".join(json.dumps({"url": url, "text": url}) for url in pushed))
    folder.run("import", tmp_path / "in.jsonl")
    folder.run("recrawl", sites[0].url("/1"), "--no-index")
    assert [page["url"] for page in exported(*dask.disks) if ".example" in page["url"]] == pushed


def test_a_worker_killed_while_crawling_or_indexing_loses_nothing(dask, web, tmp_path, monkeypatch):
    sites, alone, _ = web
    folder, start = Folder(tmp_path, LOOPBACK), len(sites[1].hits)

    def kill_at(due):
        def progress(console, stage, done, total):
            if due(stage) and len(dask.workers) == COUNT:
                dask.kill(dask.holder(1))

        monkeypatch.setattr(Console, "progress", progress)

    def restart():
        kill_at(lambda stage: False)
        dask.start(dask.holder(1))
        time.sleep(1)  # A failure to reach the cluster stands for so long in one process.

    with monkeypatch.context() as stalling:
        stalling.setitem(sites[1].routes, "/4", Reply(delay=100))  # so that the crawl cannot end first
        kill_at(lambda stage: "/4" in [hit.path for hit in sites[1].hits[start:]])
        lost = folder.crawl(sites[0].url("/0"), *FLAGS, "--shards", COUNT, "--cluster", dask.address, expect=1)
    assert "worker of shard 1" in lost.err and "was lost" in lost.err
    with monkeypatch.context() as hurried:
        hurried.setattr("searchbot.cluster.scheduler.PATIENCE", 3)
        assert "holds shard 1." in folder.crawl(expect=1).err
    restart()
    folder.crawl()

    kill_at(lambda stage: stage == "Indexing")
    assert "worker of shard 1" in folder.run("index", expect=1).err
    restart()
    with monkeypatch.context() as publishing:
        publish = collection.write_record
        publishing.setattr(collection, "write_record", lambda *record: (publish(*record), dask.kill(dask.holder(1))))
        assert "worker of shard 1" in folder.run("index", expect=1).err
    restart()
    assert "Nothing to do" in folder.run("index").err
    assert_as_on_one_machine(dask, alone, QUERIES[:1])
    folder.run("check")


def test_a_scheduler_that_is_slow_to_hand_over_an_actor_is_waited_for(dask, web, tmp_path, monkeypatch):
    gather, delays = distributed.Client._gather_remote, [1.5]

    async def slowly(client, *arguments, **options):
        await asyncio.sleep(delays.pop() if delays else 0)
        return await gather(client, *arguments, **options)

    monkeypatch.setattr(distributed.Client, "_gather_remote", slowly)
    Folder(tmp_path, LOOPBACK).crawl(
        web[0][0].url("/0"), "--max-pages", 1, "--shards", COUNT, "--cluster", dask.address
    )
    assert not delays


def test_a_local_cluster_leaves_a_folder_that_plain_commands_use(web, tmp_path):
    sites, alone, _ = web
    folder = Folder(tmp_path, LOOPBACK)
    with folder.spawn("crawl", sites[0].url("/0"), *FLAGS, "--shards", COUNT, "--cluster", "local", "-q") as process:
        assert (process.communicate(timeout=300)[1], process.returncode) == ("", 0)
    assert exported(folder.path) == exported(alone.path)
    assert folder.status()["pages"] == alone.status()["pages"]


@pytest.mark.parametrize(("scheme", "status", "message"), [("tcp", 1, "No Dask scheduler"), ("htp", 2, "Cannot use")])
def test_a_scheduler_that_is_not_there_is_named_and_nothing_is_made(tmp_path, monkeypatch, scheme, status, message):
    monkeypatch.setattr("searchbot.cluster.connection.CONNECT_TIMEOUT", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        folder = Folder(tmp_path)
        result = folder.crawl(f"http://{address}/", "--shards", 2, "--cluster", f"{scheme}://{address}", expect=status)
    assert message in result.err and address in result.err
    assert not (folder.path / "cluster.json").exists()
