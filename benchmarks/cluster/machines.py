"""Dask as real processes on loopback. Each worker has a data folder of its own, as a machine would."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Self

from indexer.shards import SHARDS


class Machines:
    def __init__(self, path: Path, count: int) -> None:
        self._path = path
        self.workers: dict[int, subprocess.Popen[bytes]] = {}
        self.disks = [path / f"machine-{number}" for number in range(count)]

    def __enter__(self) -> Self:
        file, deadline = self._path / "scheduler.json", time.monotonic() + 120
        self._scheduler = self._spawn("scheduler", "--port=0", f"--scheduler-file={file}")
        while not (file.exists() and file.read_text().endswith("}")):
            if time.monotonic() > deadline or self._scheduler.poll() is not None:
                self.__exit__()
                raise RuntimeError(f"The scheduler did not start. See {self._path / 'dask.log'}.")
            time.sleep(0.05)
        self.address: str = json.loads(file.read_text())["address"]
        for number in range(len(self.disks)):
            self.start(number)
        return self

    def __exit__(self, *exception: object) -> None:
        for process in (*self.workers.values(), self._scheduler):
            process.kill()
            process.wait()

    def start(self, number: int) -> None:
        flags = ["--no-nanny", "--nthreads=1", "--memory-limit=0", f"--local-directory={self._path}/scratch"]
        self.workers[number] = self._spawn("worker", self.address, *flags, SEARCHBOT_DATA=str(self.disks[number]))

    def kill(self, number: int) -> None:
        self.workers[number].kill()
        self.workers.pop(number).wait()

    def shards(self) -> list[Path]:
        return [shard for disk in self.disks for shard in (disk / SHARDS).iterdir()]

    def holder(self, shard: int) -> int:
        """The number of the worker that has a shard."""
        (number,) = [number for number, disk in enumerate(self.disks) if (disk / SHARDS / str(shard)).exists()]
        return number

    def _spawn(self, *arguments: str, **environment: str) -> subprocess.Popen[bytes]:
        loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        with (self._path / "dask.log").open("ab") as log:
            command = [sys.executable, "-m", "dask", *arguments, *loopback]
            return subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log, cwd=self._path)


@contextmanager
def metered(address: str) -> Iterator[tuple[str, list[int]]]:
    """Gives an address that leads to the scheduler's, and the sizes of all that passes either way."""
    sizes: list[int] = []

    def pass_on(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                sizes.append(len(data))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Relay(BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as scheduler:
                threading.Thread(target=pass_on, args=(self.request, scheduler), daemon=True).start()
                pass_on(scheduler, self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"tcp://127.0.0.1:{server.server_address[1]}", sizes
        finally:
            server.shutdown()
