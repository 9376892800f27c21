import random
import signal
import sqlite3
import threading

import psutil

from indexer.store.store import PageStore
from searchbot.frontier.dispatch import Dispatcher
from tests.crawls import Folder, wait_until
from tests.loopback import Reply, Site, page


def web(count):
    rng = random.Random(3)
    paths = ["/", *(f"/{number}" for number in range(count))]
    return {path: page(path, *rng.sample(paths, 3)) for path in paths}


def test_a_crawl_killed_again_and_again_ends_as_an_unbroken_one(tmp_path):
    with Site(web(150)) as site:
        whole, broken = Folder(tmp_path / "whole"), Folder(tmp_path / "broken")
        arguments = (site.url(), "--delay", 0, "--depth", 6)
        whole.crawl(*arguments)
        site.hits.clear()
        for mark in (1, 30, 70):
            with broken.spawn("crawl", *arguments):
                wait_until(lambda mark=mark: len(site.paths()) >= mark)
        broken.crawl()
    assert broken.exported() == whole.exported()
    assert len(site.paths()) <= len(whole.pages()) + 3 * 25
    assert [run["outcome"] for run in broken.status()["runs"]][:2] == ["finished", "interrupted"]
    broken.run("index")
    broken.run("check")


def test_during_a_crawl_a_second_is_refused_and_all_else_works(tmp_path):
    gate = threading.Event()
    routes = {"/": page("home", "/a", "/slow", text="aardvark"), "/a": page("a", text="aardvark again")}
    with Site(routes | {"/slow": lambda hit: gate.wait(60) and page("slow")}) as site:
        folder = Folder(tmp_path)
        with folder.spawn("crawl", site.url(), "--concurrency", 1) as crawl:
            wait_until(lambda: "/slow" in site.paths() and len(folder.pages()) == 2)
            assert "Another crawl" in folder.crawl(expect=75).err
            family = [psutil.Process(crawl.pid), *psutil.Process(crawl.pid).children()]
            assert not [one for process in family for one in process.net_connections("all") if one.status == "LISTEN"]
            folder.run("index")
            folder.run("remove", site.url("/a"))
            assert [folder.inspect(site.url(path))["searchable"] for path in ("/", "/a")] == [True, False]
            assert folder.status()["runs"][0]["outcome"] == "running"
            gate.set()
            assert crawl.wait(60) == 0
    assert folder.pages() == ["/", "/slow"]


def test_a_signal_ends_the_run_in_good_order(tmp_path):
    with Site({"/": page("home", "/slow"), "/slow": Reply(delay=600)}) as site:
        folder = Folder(tmp_path, "timeout = 600")
        with folder.spawn("crawl", site.url(), "--quiet") as crawl:
            wait_until(lambda: "/slow" in site.paths())
            crawl.send_signal(signal.SIGINT)
            assert crawl.wait(60) == 1
            assert crawl.stderr.read() == "The crawl was interrupted. Run it again to go on.\n"
    assert (folder.pages(), folder.status()["queued"]) == (["/"], 1)


def test_max_time_does_not_wait_for_a_stuck_response_and_the_next_run_goes_on(tmp_path):
    with Site({"/": Reply(delay=600)}) as site:
        folder = Folder(tmp_path, "timeout = 600")
        folder.crawl(site.url(), "--max-time", 0.5)
        assert folder.status()["runs"][0]["outcome"] == "stopped"
        site.routes["/"] = page("home")
        folder.crawl()
    assert folder.pages() == ["/"]


def test_a_store_that_cannot_be_written_fails_the_run_and_loses_nothing(tmp_path, monkeypatch):
    put = PageStore.put

    def full(store, stored, *rest):
        if stored.url.endswith("/a"):
            raise sqlite3.OperationalError("database or disk is full")
        return put(store, stored, *rest)

    with Site({"/": page("home", "/a"), "/a": page("a", "/b"), "/b": page("b")}) as site:
        folder = Folder(tmp_path)
        with monkeypatch.context() as patch:
            patch.setattr(PageStore, "put", full)
            assert "disk is full" in folder.crawl(site.url(), expect=1).err
        folder.crawl()
    assert folder.pages() == ["/", "/a", "/b"]


def test_a_fault_in_the_queue_fails_the_run(tmp_path, monkeypatch):
    def damaged(*arguments):
        raise sqlite3.DatabaseError("database disk image is malformed")

    monkeypatch.setattr(Dispatcher, "_step", damaged)
    with Site({"/": page("home")}) as site:
        assert "malformed" in Folder(tmp_path).crawl(site.url(), expect=1).err
