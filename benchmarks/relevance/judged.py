"""Collections in BEIR's layout, and getting them into Searchbot through its commands."""

import csv
import json
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from indexer import Hit, Searcher
from indexer.query.options import Syntax

Run = dict[str, dict[str, float]]  # for each query, each hit's score


def searchbot(*arguments: object) -> str:
    command = [sys.executable, "-m", "searchbot", *map(str, arguments), "--quiet"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def _records(text: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in text.split("\n") if line]


def _rows(path: Path) -> list[list[str]]:
    return list(csv.reader(path.read_text().splitlines(), delimiter="\t"))[1:] if path.exists() else []


def _name(url: str) -> str:
    """A crawled page is judged by its path."""
    return url.split("/", 3)[3] if url.startswith("http://127.0.0.1") else url


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serving(site: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(site))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/index.html"
        server.shutdown()


@dataclass(frozen=True)
class Collection:
    folder: Path
    site: Path | None  # in place of corpus.jsonl: crawled from its index.html, or else imported
    data: Path
    syntax: Syntax = "literal"

    def queries(self) -> dict[str, str]:
        return {each["_id"]: each["text"] for each in _records((self.folder / "queries.jsonl").read_text("utf-8"))}

    def judgements(self) -> dict[str, dict[str, int]]:
        judged: dict[str, dict[str, int]] = defaultdict(dict)
        for query, page, grade in _rows(self.folder / "qrels.tsv"):
            judged[query][page] = int(grade)
        return judged

    def documents(self) -> dict[str, tuple[str, str]]:
        """Titles and texts for the peers. Of a site they get what Searchbot extracted."""
        if self.site:
            pages = _records(searchbot("export", "--data", self.data))
            return {_name(page["url"]): (page["title"], page["text"]) for page in pages}
        return {each["_id"]: (each["title"], each["text"]) for each in self._corpus()}

    def build(self, deny: str | None) -> None:
        if self.site and not (self.site / "index.html").exists():
            searchbot("import", self.site, "--base-url", "http://127.0.0.1/", "--data", self.data)
        elif self.site:
            with serving(self.site) as seed:
                searchbot("crawl", seed, "--delay", 0, *(("--deny", deny) if deny else ()), "--data", self.data)
        else:
            links = defaultdict(list)
            for source, target in _rows(self.folder / "links.tsv"):
                links[source].append(target)
            corpus = self.data.with_suffix(".jsonl")
            corpus.write_text(
                "".join(json.dumps(each | {"links": links[each["_id"]]}) + "\n" for each in self._corpus())
            )
            searchbot("import", corpus, "--no-dedup", "--data", self.data)  # lookalikes are judged one by one
        searchbot("index", "--data", self.data)

    def run(self, model: str = "web", without: str | None = None, meaning: bool = False) -> Run:
        (self.data / "searchbot.toml").write_text(f"[ranking]\n{without} = 0\n" if without else "")
        flags = "--batch", self.folder / "queries.jsonl", "--model", model, "--syntax", self.syntax
        run: Run = defaultdict(dict)
        for line in searchbot(
            "search", *flags, "--meaning" if meaning else "--no-meaning", "--data", self.data
        ).splitlines():
            query, _, url, _, score, _ = line.split()
            run[query][_name(url)] = float(score)
        return run

    def hits(self, query: str, meaning: bool) -> list[tuple[str, Hit]]:
        """As a visitor gets them, each with its name."""
        results = self._searcher.search(query, syntax="auto", meaning=meaning)
        return [(_name(hit.url), hit) for hit in results.hits]

    @cached_property
    def _searcher(self) -> Searcher:
        (self.data / "searchbot.toml").unlink(missing_ok=True)
        return Searcher(self.data)

    def _corpus(self) -> list[dict[str, Any]]:
        return _records((self.folder / "corpus.jsonl").read_text("utf-8"))
