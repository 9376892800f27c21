import asyncio
import threading
from contextlib import closing

import pytest

from searchbot.web.lane import _MOST_THREADS, Lane


def test_each_job_gets_its_own_answer_or_error():
    async def ask():
        with closing(Lane()) as lane:
            with pytest.raises(ZeroDivisionError):
                await lane.run(lambda: 1 / 0)
            return await asyncio.gather(*(lane.run(lambda number=number: number) for number in range(100)))

    assert asyncio.run(ask()) == list(range(100))


def test_slow_jobs_take_a_bounded_number_of_threads_and_the_queue_recovers():
    released, begun = threading.Event(), []

    def slow():
        begun.append(None)
        return released.wait()

    async def ask():
        with closing(Lane()) as lane:
            jobs = asyncio.gather(*(lane.run(slow) for _ in range(_MOST_THREADS + 5)))
            while len(begun) < _MOST_THREADS:
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.2)  # time enough to start one too many
            at_once = len(begun)
            released.set()
            return at_once, all(await jobs), await lane.run(lambda: "after")

    assert asyncio.run(asyncio.wait_for(ask(), 60)) == (_MOST_THREADS, True, "after")
