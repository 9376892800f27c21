"""python -m benchmarks.serve.workers DATA [--queries FILE...]

Loads a server of one worker and a server of several in turn, and gives the ratio of their rates and their memory.
"""

import argparse
import os
import statistics
import sys
from pathlib import Path
from random import Random
from urllib.parse import urlencode

from benchmarks.serve.__main__ import serving, title_queries
from benchmarks.serve.clients import load
from benchmarks.speed.corpora import read_queries
from indexer import Searcher


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=Path, nargs="*", default=[], help="one a line, besides those from titles")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=5, help="after one to warm up")
    parser.add_argument("--seconds", type=float, default=6, help="for each server in each round")
    options = parser.parse_args()

    with Searcher(options.data) as searcher:
        searcher.warm()  # so that no server has to compile
        queries = title_queries(searcher) + read_queries(options.queries)
        print(f"{searcher.health().pages:,} pages, {len(queries)} queries, load average {os.getloadavg()[0]:.1f}")
    Random(0).shuffle(queries)
    paths = [f"/api/search?{urlencode({'q': query})}" for query in queries]
    with serving(options.data, 1) as one, serving(options.data, options.workers) as several:
        named = [("Alone", one[1]), ("Supervisor", several[1]), *(("Worker", each) for each in several[1].children())]
        warming = [load(port, paths, options.clients, 2 * options.seconds) for port, _ in (one, several)]
        before = {process.pid: sum(process.cpu_times()[:2]) for _, process in named}
        rounds = [
            [load(port, paths, options.clients, options.seconds) for port, _ in (one, several)]
            for _ in range(options.rounds)
        ]
        rates = [[len(tally.latencies) / tally.seconds for tally in pair] for pair in rounds]
        ratios = [second / first for first, second in rates]
        medians = " and ".join(f"{statistics.median(each):.0f}" for each in zip(*rates, strict=True))
        print(f"Requests a second with 1 and {options.workers} workers: {medians}")
        print(f"Ratio: {statistics.median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")
        for name, process in named:
            memory = process.memory_full_info()
            cores = (sum(process.cpu_times()[:2]) - before[process.pid]) / (options.rounds * options.seconds)
            print(f"{name}: {cores:.2f} cores, {memory.rss / 1e6:.0f} MB resident, {memory.uss / 1e6:.0f} MB its own")
    print(f"Failed: {(failures := sum(tally.failures for pair in (warming, *rounds) for tally in pair))}")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
