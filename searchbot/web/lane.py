"""Running searches off the event loop.

Searches that run side by side hand the interpreter's lock to and fro, and each hand-over is a system call. So
they run one after another on one thread. When one proves slow, it keeps that thread and the rest move to a new one.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

Answer = TypeVar("Answer")

_PATIENCE = 0.05  # seconds
_MOST_THREADS = 16


class Lane:
    """For use from one event loop."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._room = threading.Semaphore(_MOST_THREADS)
        self._watching = False
        self._move_on()

    async def run(self, job: Callable[[], Answer]) -> Answer:
        answer: Future[Answer] = Future()
        self._waiting.put((job, answer))
        if not self._watching:
            self._watch_later()
        return await asyncio.wrap_future(answer)

    def close(self) -> None:
        self._waiting.put(None)

    def _watch_later(self) -> None:
        self._watching = True
        asyncio.get_running_loop().call_later(_PATIENCE / 2, self._watch)

    def _watch(self) -> None:
        self._watching = False
        if not self._waiting.empty():
            if time.monotonic() - self._job_began > _PATIENCE:
                self._move_on()
            self._watch_later()

    def _move_on(self) -> None:
        """The old thread ends with the job that it has. With no room for another, the queue waits for one to end."""
        if self._room.acquire(blocking=False):
            self._job_began = time.monotonic()
            self._thread = threading.Thread(target=self._work, daemon=True)
            self._thread.start()

    def _work(self) -> None:
        while self._thread is threading.current_thread() and (entry := self._waiting.get()):
            job, answer = entry
            self._job_began = time.monotonic()
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(job())
                except BaseException as error:
                    answer.set_exception(error)
        self._room.release()
