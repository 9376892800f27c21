"""Soak a data folder through nights of cron. Exits 1 if anything was wrong."""

import argparse
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.soak.disk import is_small_disk
from benchmarks.soak.nights import Plan, soak


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=Plan.seed)
    parser.add_argument("--nights", type=int, default=Plan.nights, help="with changes, outages and kills")
    parser.add_argument("--pages", type=int, default=Plan.pages, help="of the site at first")
    parser.add_argument("--outages", type=float, default=Plan.outages, help="the share of nights that have one")
    parser.add_argument("--revisit-days", type=int, default=Plan.revisit_days, help="twice as many nights are calm")
    parser.add_argument("--intranet", action="store_true", help="add a site with a login that lapses, and office files")
    parser.add_argument("--render", action="store_true", help="add a site that is built by scripts")
    parser.add_argument("--meaning", action="store_true", help="embed the pages, and kill runs while they do")
    parser.add_argument("--workers", type=int, default=Plan.workers, help="of the server")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--shards", type=int, default=Plan.shards)
    start.add_argument("--upgrade-from", type=Path, metavar="DIR", help="a checkout of 1.0, for the first crawl")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--work", type=Path, help="a new folder, in which both data folders are kept")
    place.add_argument("--small-disk", type=Path, metavar="DIR", help="work on this file system, and fill it at times")
    arguments = parser.parse_args()
    if arguments.pages < 20 or (arguments.work and arguments.work.exists()):
        parser.error("--pages must be at least 20, and --work must not exist yet")
    if (disk := arguments.small_disk) and not is_small_disk(disk.resolve()):
        parser.error("--small-disk must be the mount point of an empty file system of at most 1 GiB")
    names = "seed", "nights", "pages", "outages", "revisit_days", "intranet", "render", "meaning", "workers", "shards"
    older = arguments.upgrade_from and arguments.upgrade_from.resolve()
    plan = Plan(**{name: getattr(arguments, name) for name in names}, full_disk=bool(disk), upgrade_from=older)
    with TemporaryDirectory(prefix="searchbot-soak-") as scratch:
        report = soak(plan, (arguments.work or disk or Path(scratch)).resolve(), partial(print, file=sys.stderr))
    for name, count in sorted(report.events.items()):
        print(f"{name:36}{count:6}")
    print(f"The server answered {report.answered} requests. Compared {report.pages} pages and {plan.queries} searches.")
    for name, ours, theirs in zip(
        ("Disk", "Less dictionary and model"), report.soaked_bytes, report.fresh_bytes, strict=True
    ):
        print(f"{name}: {ours / 1e6:.2f} MB against {theirs / 1e6:.2f} MB fresh, {ours / theirs:.2f} times.")
    print(*report.faults, f"{len(report.faults)} faults.", sep="\n")
    return bool(report.faults)


if __name__ == "__main__":
    sys.exit(main())
