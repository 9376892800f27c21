"""Soak a data folder through nights of cron. Exits 1 if anything was wrong."""

import argparse
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.soak.nights import Plan, soak


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=Plan.seed)
    parser.add_argument("--nights", type=int, default=Plan.nights, help="with changes, outages and kills")
    parser.add_argument("--pages", type=int, default=Plan.pages, help="of the site at first")
    parser.add_argument("--work", type=Path, help="a new folder, in which both data folders are kept")
    arguments = parser.parse_args()
    if arguments.pages < 20 or (arguments.work and arguments.work.exists()):
        parser.error("--pages must be at least 20, and --work must not exist yet")
    plan = Plan(arguments.seed, arguments.nights, arguments.pages)
    with TemporaryDirectory(prefix="searchbot-soak-") as scratch:
        report = soak(plan, (arguments.work or Path(scratch)).resolve(), partial(print, file=sys.stderr))
    for name, count in sorted(report.events.items()):
        print(f"{name:20}{count:6}")
    print(f"The server answered {report.answered} requests. Compared {report.pages} pages and {plan.queries} searches.")
    for name, ours, theirs in zip(
        ("Disk", "Less the dictionary"), report.soaked_bytes, report.fresh_bytes, strict=True
    ):
        print(f"{name}: {ours / 1e6:.2f} MB against {theirs / 1e6:.2f} MB fresh, {ours / theirs:.2f} times.")
    print(*report.faults, f"{len(report.faults)} faults.", sep="\n")
    return bool(report.faults)


if __name__ == "__main__":
    sys.exit(main())
