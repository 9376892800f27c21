"""Whatever happens to an index run, the last commit stands and the next run needs no help."""

import errno
import itertools
import multiprocessing
import os
import resource
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from indexer import NoIndexError, Searcher
from indexer.config import IndexConfig
from indexer.errors import BusyError
from indexer.index.checker import verify_index
from indexer.indexing.shard_update import IndexOptions, updating
from indexer.progress import silent
from indexer.store.page import Page
from tests.corpus import debris_in, files_of, index, put, random_page

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def in_child(function):
    """Its exit status. A fork, because a new interpreter would spend a second on loading numba."""
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(120)
    child.kill()
    return child.exitcode


def answer(folder):
    try:
        with Searcher(folder, compiled=False) as searcher:
            return [(url, round(score, 5)) for url, score in searcher.top("the file system", 100)]
    except NoIndexError:
        return None


@pytest.fixture(params=["first", "merge"])
def run(request, tmp_path):
    """A folder with changes to index, and the answers before and after."""
    random, folder = Random(1), tmp_path / "before"
    if request.param == "merge":
        index(folder, [random_page(random, number, 12) for number in range(10)])
    put(folder, [random_page(random, number, 12) for number in range(9, 12)])
    done = shutil.copytree(folder, tmp_path / "after")
    index(done, merge=True)
    assert answer(folder) != answer(done)
    return folder, answer(folder), answer(done)


def at_step(folder, step, fail):
    """Call `fail` just before the nth time that a file of the index is opened for writing, renamed or deleted."""
    steps = itertools.count()

    def hook(event, arguments):
        writes = event in ("os.rename", "os.remove") or (event == "open" and arguments[2] & os.O_WRONLY)
        if writes and str(arguments[0]).startswith(f"{folder}/index/") and next(steps) == step:
            fail()

    sys.addaudithook(hook)


def test_a_kill_at_any_step_leaves_one_commit_or_the_other(tmp_path, run):
    source, before, after = run
    seen = []
    for step in itertools.count():
        folder = shutil.copytree(source, tmp_path / "killed")

        def doomed(folder=folder, step=step):
            at_step(folder, step, lambda: os.kill(os.getpid(), signal.SIGKILL))
            index(folder, merge=True)

        if (status := in_child(doomed)) == 0:
            break
        assert status == -signal.SIGKILL
        seen.append(answer(folder))
        assert (verify_index(folder) is None) == (seen[-1] is None)
        index(folder, merge=True)
        assert answer(folder) == after
        assert not debris_in(folder)
        shutil.rmtree(folder)
    assert [found for found, _ in itertools.groupby(seen)] == [before, after]


def test_a_disk_that_fills_at_any_sync_leaves_a_commit_and_no_debris(tmp_path, run, monkeypatch):
    source, before, after = run
    seen = []
    for step in itertools.count():
        folder, steps = shutil.copytree(source, tmp_path / "full"), itertools.count()

        def fsync(descriptor, steps=steps, step=step):
            if next(steps) >= step:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            index(folder, merge=True)
        except OSError:
            seen.append(answer(folder))
        else:
            break
        assert not (debris_in(folder) if seen[-1] else files_of(folder))
        shutil.rmtree(folder)
    assert [found for found, _ in itertools.groupby(seen)] == [before, after]


@pytest.mark.parametrize("most_bytes", [40_000, 200_000])
def test_a_write_that_stops_halfway_changes_nothing(tmp_path, most_bytes):
    random = Random(1)
    index(tmp_path, [random_page(random, 0, 1)])
    put(tmp_path, [Page("long", text=random.randbytes(400_000).hex(" ", 4))])
    before = files_of(tmp_path)

    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        with pytest.raises(OSError, match="too large"):
            index(tmp_path)

    assert in_child(cramped) == 0
    assert files_of(tmp_path) == before
    assert index(tmp_path).pages == 2


def test_a_second_indexer_is_refused_and_sweeps_nothing(tmp_path):
    index(tmp_path, [Page("1", text="one")])
    with updating(tmp_path, IndexConfig(), IndexOptions(), silent):
        unfinished = tmp_path / "index" / "000002-00000000.postings"
        unfinished.touch()
        with pytest.raises(BusyError):
            index(tmp_path, rebuild=True)
        assert unfinished.exists()


def test_searchers_and_the_checker_see_only_whole_commits(tmp_path):
    def edition(number):
        """Two pages in different segments, which change together."""
        return [Page(name, title=f"e{number}", text="common") for name in ("a", f"b{number % 3}")]

    index(tmp_path, [Page(f"b{n}", title="old", text="common") for n in range(3)] + edition(0))
    ended = threading.Event()

    def watch(searcher):
        seen = set()
        while not ended.wait(0.005):
            hits = (searcher or Searcher(tmp_path, compiled=False)).search("common").hits
            titles = {hit.url: hit.title for hit in hits}
            assert len(hits) == len(titles) == 4
            assert titles[f"b{int(titles['a'][1:]) % 3}"] == titles["a"]
            assert searcher or verify_index(tmp_path).pages == 4
            seen.add(titles["a"])
        return seen

    with Searcher(tmp_path) as searcher, ThreadPoolExecutor(3) as pool:
        searcher.search("common")
        watchers = [pool.submit(watch, each) for each in (searcher, searcher, None)]
        try:
            for number in range(1, 20):
                index(tmp_path, edition(number), merge=number % 4 == 0, rebuild=number % 9 == 0)
        finally:
            ended.set()
        assert all(len(watcher.result()) > 1 for watcher in watchers)
        assert searcher.page("a").title == "e19"
