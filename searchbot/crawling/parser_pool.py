"""The pool of reading processes. They use the other cores, and keep a page that breaks a library from the crawl."""

import asyncio
import contextlib
import os
import pickle
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process

from indexer.store.page import Page
from searchbot.crawling.parser_process import ParseJob
from searchbot.frontier.crawldb import FetchResult

_PROGRAM = "from searchbot.crawling.parser_process import main; main()"


class ParserPool:
    def __init__(self) -> None:
        # Two at least, so that one slow page does not hold up the rest. More than three outrun the store.
        self._slots = asyncio.Semaphore(min(max(os.cpu_count() or 1, 2), 3))
        self._idle: list[Process] = []

    async def read(self, job: ParseJob) -> tuple[FetchResult, Page | None]:
        async with self._slots:
            process = self._idle.pop() if self._idle else await _start()
            assert process.stdin and process.stdout
            data = pickle.dumps(job, pickle.HIGHEST_PROTOCOL)
            try:
                process.stdin.write(len(data).to_bytes(8) + data)
                size = int.from_bytes(await process.stdout.readexactly(8))
                result: tuple[FetchResult, Page | None] = pickle.loads(await process.stdout.readexactly(size))
            except asyncio.IncompleteReadError:
                late = await process.wait() == -signal.SIGALRM
                reason = f"reading it took longer than {job.timeout:g} seconds" if late else "it crashed the reader"
                return FetchResult("failed", reason), None
            self._idle.append(process)
            return result

    async def close(self) -> None:
        while self._idle:
            process = self._idle.pop()
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def _start() -> Process:
    """In a session of its own, so that Ctrl-C is the crawl's to handle, and with our path, less the current folder."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", _PROGRAM),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        env=environment,
        start_new_session=True,
        limit=1 << 20,
    )
