"""What runs on a Dask worker."""

import asyncio
import os
import pickle
import socket
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from threading import Event
from typing import Any

from indexer.shards import Place, shards_in
from searchbot.cluster.shard import Shard
from searchbot.console import explain


@dataclass(frozen=True)
class Disk:
    """A worker's data folder."""

    machine: str
    folder: Path
    shards: dict[Path, Place]
    release: str  # of Searchbot


@dataclass(frozen=True)
class Failure:
    """An error for the operator, which so is never taken for the loss of the worker."""

    sentence: str
    status: int


def look_around(folder: Path, own_choice: bool) -> Disk:
    """The data folder has the same path on every machine, unless the worker may choose, and does."""
    folder = Path((own_choice and os.environ.get("SEARCHBOT_DATA")) or folder).resolve()
    return Disk(socket.gethostname(), folder, shards_in(folder), version("searchbot"))


class Resident:
    """A Dask actor that holds one job on one shard.

    It has a thread of its own, as a worker has just one for all its actors, and an index run must not hold up a
    crawl. Dask drops it when its client goes, however that happens, and the job's locks go with it.
    """

    def __init__(self) -> None:
        self._thread, self._stack, self._dismissed = ThreadPoolExecutor(1), ExitStack(), Event()
        self._job: Any = None
        weakref.finalize(self, self._dismissed.set)
        weakref.finalize(self, self._thread.submit, self._stack.close).atexit = False

    async def start(self, message: bytes) -> bytes:
        return await self._in_thread(self._start, message)

    async def step(self, message: bytes) -> bytes:
        return await self._in_thread(lambda step: step(self._job), message)

    async def end(self, message: bytes) -> bytes:
        self._dismissed.set()
        return await self._in_thread(lambda _: self._stack.close(), message)

    def _start(self, orders: Any) -> None:
        make, folder, place, packed = orders
        self._job = make(Shard(folder, place, packed.unpack(folder), self._stack, self._dismissed))

    async def _in_thread(self, task: Any, message: bytes) -> bytes:
        """Messages are pickled here and by the client, so that the scheduler between them need not open them."""

        def run() -> bytes:
            try:
                answer = task(pickle.loads(message))
            except Exception as error:
                if (explained := explain(error)) is None:
                    raise
                answer = Failure(*explained)
            return pickle.dumps(answer, pickle.HIGHEST_PROTOCOL)

        return await asyncio.wrap_future(self._thread.submit(run))
