"""Make a plain folder, one in shards and a half-crawled one with an earlier release, and open each with this one."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.relevance.judged import serving

KINDS = {"plain": (), "shards": ("--shards", 3, "--cluster", "local"), "half-crawled": ("--max-pages", 60)}
_QUERIES = 25


class Release:
    def __init__(self, python: Path | str, folder: Path) -> None:
        self._python, self._folder = python, folder
        self._path = str(Path(__file__).parents[2]) if python == sys.executable else ""

    def run(self, *arguments: object) -> str:
        command = [self._python, "-m", "searchbot", *map(str, arguments), "--data", self._folder, "--quiet"]
        environment = os.environ | {"PYTHONPATH": self._path}
        return subprocess.check_output(command, cwd=self._folder.parent, env=environment, text=True)

    def pages(self) -> dict[str, Any]:
        return {page["url"]: page for page in map(json.loads, self.run("export").split("\n")[:-1])}

    def state(self, removed: Sequence[str], queries: Sequence[str]) -> dict[str, Any]:
        status = json.loads(self.run("status", "--json"))
        found = (json.loads(self.run("search", query, "--json", "--model", "bm25")) for query in queries)
        return {
            "pages": self.pages(),
            "seeds": self.run("seeds"),
            "counts": [status[name] for name in ("pages", "indexed", "duplicates", "queued")],
            "removals": [json.loads(self.run("inspect", url, "--json"))["removed"] for url in removed],
            "searches": [[hit["url"] for hit in each["hits"]] for each in found],
        }


def upgrade(old: Release, new: Release, seeds: Sequence[str], kind: str, whole: set[str]) -> Iterator[str]:
    """Yields the faults. `whole` is the URLs of a complete crawl, which the first kind fills in."""
    old.run("crawl", *seeds, "--delay", 0, *KINDS[kind])
    old.run("index")
    pages = old.pages()
    whole |= pages.keys()
    *_, hidden, purged = sorted(pages.keys() - seeds)
    old.run("remove", hidden)
    old.run("remove", purged, "--purge")
    titles = sorted({page["title"] for page in pages.values()})
    queries = [f'"{title}"' for title in titles[:: max(len(titles) // _QUERIES, 1)] if '"' not in title]
    before, after = (release.state([hidden, purged], queries) for release in (old, new))
    keys = {key for page in before["pages"].values() for key in page}  # a later release may add others
    after["pages"] = {url: {key: page[key] for key in page.keys() & keys} for url, page in after["pages"].items()}
    yield from (f"{kind}: the {name} differ." for name in before if before[name] != after[name])
    for command in "check", "reprocess", "crawl", "index", "check":
        new.run(command)
    grown = new.pages()
    if lost := whole - grown.keys() - {hidden, purged}:
        yield f"{kind}: after the next crawl, {len(lost)} pages are missing, such as {min(lost)}."
    if grown.keys() & {hidden, purged}:
        yield f"{kind}: a removed page has come back."
    print(f"{kind}: {len(after['pages'])} pages and {len(queries)} searches compared; {len(grown)} after a crawl.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.upgrade", description=__doc__)
    parser.add_argument("python", type=Path, help="of an environment with the earlier release and its cluster extra")
    parser.add_argument("sites", type=Path, nargs="+", help="folders with an index.html")
    options = parser.parse_args()
    faults, whole = list[str](), set[str]()
    with ExitStack() as stack:
        seeds = [stack.enter_context(serving(site)) for site in options.sites]
        work = Path(stack.enter_context(TemporaryDirectory()))
        for kind in KINDS:
            old, new = Release(options.python.absolute(), work / kind), Release(sys.executable, work / kind)
            faults += upgrade(old, new, seeds, kind, whole)
    print(*faults, f"{len(faults)} faults.", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
