import asyncio
import threading
from contextlib import closing

import pytest

from indexer import QueryError
from indexer.checkpoint import checkpoint
from indexer.errors import BusyError
from searchbot.web import executor
from searchbot.web.executor import SearchExecutor


def test_each_job_gets_its_own_answer_or_error():
    async def ask():
        with closing(SearchExecutor()) as searches:
            with pytest.raises(ZeroDivisionError):
                await searches.run(lambda: 1 / 0)
            return await asyncio.gather(*(searches.run(lambda number=number: number) for number in range(100)))

    assert asyncio.run(ask()) == list(range(100))


def test_slow_jobs_take_a_bounded_number_of_threads_and_the_queue_recovers(monkeypatch):
    monkeypatch.setattr(executor, "MOST_THREADS", 6)
    released, begun = threading.Event(), []

    def slow():
        begun.append(None)
        return released.wait()

    async def ask():
        with closing(SearchExecutor()) as searches:
            jobs = asyncio.gather(*(searches.run(slow) for _ in range(11)))
            while len(begun) < 6:
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.2)  # time enough to start one too many
            at_once = len(begun)
            released.set()
            return at_once, all(await jobs), await searches.run(lambda: "after")

    assert asyncio.run(asyncio.wait_for(ask(), 60)) == (6, True, "after")


def endless():
    while True:
        checkpoint()


def test_dear_jobs_are_refused_past_their_bounds_and_a_cheap_one_ends_before_any(monkeypatch):
    for name, value in {"MOST_CPU": 0.3, "COSTLY_CPU": 0.1, "MOST_COSTLY": 2}.items():
        monkeypatch.setattr(executor, name, value)

    async def ask():
        with closing(SearchExecutor()) as searches:
            costly = [asyncio.ensure_future(searches.run(endless)) for _ in range(6)]
            await asyncio.sleep(0)
            assert await searches.run(lambda: "cheap") == "cheap"
            unfinished = sum(not each.done() for each in costly)
            return unfinished, await asyncio.gather(*costly, return_exceptions=True)

    unfinished, errors = asyncio.run(asyncio.wait_for(ask(), 60))
    assert unfinished == 6
    assert sorted(type(error).__name__ for error in errors) == [BusyError.__name__] * 4 + [QueryError.__name__] * 2
