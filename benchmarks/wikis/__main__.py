"""Crawl real site software on loopback with the `searchbot` command. Exits 1 if any check fails."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.wikis.commands import Checks
from benchmarks.wikis.documents import read_documents
from benchmarks.wikis.logins import crawl_private_wikis
from benchmarks.wikis.recipes import crawl_public_sites

_PARTS: dict[str, Callable[[Path, Checks], None]] = {
    "logins": partial(crawl_private_wikis, shards=False),
    "shards": partial(crawl_private_wikis, shards=True),
    "recipes": crawl_public_sites,
    "documents": read_documents,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.wikis", description=__doc__)
    parser.add_argument("--only", choices=_PARTS, action="append", help="repeatable")
    parser.add_argument("--work", type=Path, help="a new folder, in which the sites and the data folders are kept")
    arguments = parser.parse_args()
    if arguments.work and arguments.work.exists():
        parser.error("--work must not exist yet")
    failed = 0
    with TemporaryDirectory(prefix="searchbot-wikis-") as scratch:
        for name in dict.fromkeys(arguments.only or _PARTS):
            checks = Checks()
            _PARTS[name]((arguments.work or Path(scratch)).resolve() / name, checks)
            print(f"{name}: {checks.count - checks.failed} of {checks.count} checks passed.", flush=True)
            failed += checks.failed
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
