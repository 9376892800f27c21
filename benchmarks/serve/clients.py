"""Clients that ask again as soon as they are answered. They share the server's cores, so they are kept bare."""

import asyncio
import itertools
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_LENGTH = re.compile(rb"content-length: (\d+)")
_PATIENCE = 30  # seconds


@dataclass
class Tally:
    latencies: list[float] = field(default_factory=list)  # of the good answers, in seconds
    failures: int = 0
    seconds: float = 0


def load(port: int, paths: Sequence[str], clients: int, seconds: float) -> Tally:
    requests = itertools.cycle([f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode() for path in paths])
    tally, start = Tally(), time.perf_counter()

    async def crowd() -> None:
        await asyncio.gather(*(_client(port, requests, start + seconds, tally) for _ in range(clients)))

    asyncio.run(crowd())
    tally.seconds = time.perf_counter() - start
    return tally


async def _client(port: int, requests: Iterator[bytes], end: float, tally: Tally) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        async with asyncio.timeout(end - time.perf_counter() + _PATIENCE):
            while (sent := time.perf_counter()) < end:
                writer.write(next(requests))
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(_LENGTH.findall(head)[0]))
                if head.startswith(b"HTTP/1.1 200"):
                    tally.latencies.append(time.perf_counter() - sent)
                else:
                    tally.failures += 1
    except (OSError, EOFError):
        tally.failures += 1
    finally:
        writer.close()
