"""The whole crawl, timed from outside as a user would run it.

python -m benchmarks.crawl speed SITE...    against a stock CrawlSpider that calls trafilatura
python -m benchmarks.crawl sites SITE...    each site alone: pages, time and memory, then a revisit
python -m benchmarks.crawl shop             a million URLs queued, and 10,000 similar URLs crawled
python -m benchmarks.crawl due              the requests of `crawl --due` on 10,000 unchanged pages

A SITE is a folder with an index.html, or FOLDER:ENTRY.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.crawl.servers import serve_shop, serve_site
from indexer.analysis.analyzer import load_analyzer
from indexer.config import Words
from searchbot.reports.status import read_status


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    memory: int  # the greatest sum of the resident sizes of the process and its children
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu:.1f} s of CPU, {self.memory / 1e6:.0f} MB"


def measure(*arguments: str) -> Cost:
    started, cpu, memory = time.perf_counter(), _children_cpu(), 0
    with psutil.Popen([sys.executable, "-m", *arguments], stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                memory = max(memory, sum(one.memory_info().rss for one in (process, *process.children())))
            time.sleep(0.1)
        if process.returncode:
            sys.exit(f"{arguments[0]} exited with {process.returncode}.")
        return Cost(time.perf_counter() - started, _children_cpu() - cpu, memory, process.stdout.read())


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def crawl(label: str, folder: Path, *arguments: str) -> Cost:
    cost = measure("searchbot", "crawl", "--data", str(folder), "--delay", "0", "--quiet", *arguments)
    status = read_status(folder, Words())
    traps = sum(cut.count for cut in status.cut if "trap" in cut.detail)
    counts = f"{status.pages:,} pages, {status.queued:,} queued, {status.failed} failed, {traps} cut as traps"
    print(f"{label}: {counts}; {cost}", flush=True)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["speed", "sites", "shop", "due"])
    parser.add_argument("sites", metavar="SITE", nargs="*")
    options = parser.parse_args()
    if options.measure in ("speed", "sites") and not options.sites:
        parser.error("name at least one site")
    load_analyzer(Words())  # made once on a machine, and no part of a crawl
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        seeds = [stack.enter_context(serve_site(site)) for site in options.sites]
        if options.measure == "speed":
            ours, peer = crawl("searchbot", scratch, *seeds), measure("benchmarks.crawl.peer", *seeds)
            print(f"CrawlSpider with trafilatura: {int(peer.output):,} pages; {peer}")
            speed, saving = peer.seconds / ours.seconds, peer.cpu / ours.cpu
            print(f"searchbot is {speed:.2f} times as fast, on {saving:.2f} times less CPU")
        elif options.measure == "sites":
            for number, (site, seed) in enumerate(zip(options.sites, seeds, strict=True)):
                crawl(Path(site.partition(":")[0]).name, scratch / str(number), seed)
                crawl("  revisit", scratch / str(number))
        elif options.measure == "due":
            requests: list[str] = []
            with serve_shop(10_000, sitemaps=True, lastmod="2024-03-05", log=requests.append) as seed:
                crawl("first crawl", scratch, seed)
                requests.clear()
                crawl("--due", scratch, "--due")
            print(f"--due made {len(requests)} requests: {' '.join(requests[:10])}")
        else:
            with serve_shop(1_002_000, sitemaps=True) as seed:
                crawl("a million queued", scratch / "million", seed, "--order", "bfs", "--max-pages", "2000")
            with serve_shop(10_000, sitemaps=False) as seed:
                crawl("10,000 similar URLs", scratch / "similar", seed, "--depth", "200")


if __name__ == "__main__":
    main()
