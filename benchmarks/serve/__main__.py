"""python -m benchmarks.serve DATA [--queries FILE...]

DATA is an indexed data folder. It is copied first, since pages are revised and indexed all through the run.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import orjson
import psutil

from benchmarks.serve.clients import load
from benchmarks.speed.corpora import read_queries
from benchmarks.speed.timing import Cost, ratio, searchbot
from indexer import Searcher

_TITLE_QUERIES = 300
_REVISED_PAGES = 20


def title_queries(searcher: Searcher) -> list[str]:
    """Up to three words from the titles of random pages, so that there are queries in each of the sites' languages."""
    titles = [title for _, title, _ in sorted(searcher.most_linked(1_000_000))]
    chosen = Random(0).choices(titles, k=_TITLE_QUERIES)
    return [query for title in chosen if (query := " ".join(re.findall(r"\w+", title.lower())[:3]))]


def plain_loop(searcher: Searcher, queries: Sequence[str], seconds: float) -> Cost:
    """What a query costs."""
    start, cpu, done = time.perf_counter(), time.process_time(), 0
    while (taken := time.perf_counter() - start) < seconds:
        searcher.search(queries[done % len(queries)])
        done += 1
    return Cost(taken, time.process_time() - cpu) / done


@contextmanager
def committing(folder: Path, queries: Sequence[str], pause: float) -> Iterator[list[float]]:
    """Revise some pages and run `searchbot index`, over and over. Gives the times of the commits."""
    commits: list[float] = []
    stop, changes, random = threading.Event(), folder.with_name("changes.jsonl"), Random(time.time())

    def revise() -> None:
        while True:
            pages = [
                {"url": f"https://revised.example/{number}", "text": " ".join(random.choices(queries, k=200))}
                for number in range(_REVISED_PAGES)
            ]
            changes.write_bytes(b"\n".join(map(orjson.dumps, pages)))
            searchbot("import", folder, changes)
            searchbot("index", folder)
            commits.append(time.time())
            if stop.wait(pause):
                break

    with ThreadPoolExecutor(1) as thread:
        writer = thread.submit(revise)
        try:
            yield commits
        finally:
            stop.set()
        writer.result()


@contextmanager
def serving(folder: Path, workers: int = 1) -> Iterator[tuple[int, psutil.Process]]:
    """Gives the port and the process."""
    command = [sys.executable, "-m", "searchbot", "serve", "--data", str(folder), "--port", "0"]
    command += ["--workers", str(workers)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            port = next(int(found[1]) for line in server.stderr if (found := re.search(r":(\d+)/", line)))
            threading.Thread(target=sys.stderr.writelines, args=(server.stderr,), daemon=True).start()
            yield port, psutil.Process(server.pid)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=Path, nargs="*", default=[], help="one a line, besides those from titles")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60, help="of load; each plain loop takes a quarter of that")
    parser.add_argument("--pause", type=float, default=0, help="seconds between a commit and the next revision")
    parser.add_argument("--path", default="/api/search", help="/ for the results page")
    options = parser.parse_args()

    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(options.data, Path(scratch, "data"))
        with Searcher(folder) as searcher, serving(folder) as (port, server):
            queries = title_queries(searcher) + read_queries(options.queries)
            Random(0).shuffle(queries)
            paths = [f"{options.path}?{urlencode({'q': query})}" for query in queries]
            searcher.warm()
            for query in queries:
                searcher.search(query)
            idle = plain_loop(searcher, queries, options.seconds / 4)
            with committing(folder, queries, options.pause) as commits:
                disturbed = plain_loop(searcher, queries, options.seconds / 4)
                before, cpu = len(commits), sum(server.cpu_times()[:2])
                tally = load(port, paths, options.clients, options.seconds)
                during, cpu = len(commits) - before, sum(server.cpu_times()[:2]) - cpu

    served, cuts = Cost(tally.seconds, cpu) / len(tally.latencies), statistics.quantiles(tally.latencies, n=100)
    print(f"{len(queries)} queries, {options.clients} clients, {tally.seconds:.0f} s, {during} commits")
    print(f"Requests: {len(tally.latencies):,} answered, {tally.failures} failed")
    print(f"Latency: p50 {cuts[49] * 1e3:.0f} ms, p99 {cuts[98] * 1e3:.0f} ms")
    print(f"Server: {1 / served.wall:.0f} a second, {served}")
    for name, loop in (("with no writer", idle), ("while index commits", disturbed)):
        print(f"Plain loop {name}: {1 / loop.wall:.0f} a second, {loop}; served: {ratio(loop, served, 'of it')}")
    sys.exit(1 if tally.failures else 0)


if __name__ == "__main__":
    main()
