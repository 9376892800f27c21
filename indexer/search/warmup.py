"""Loading every kernel that a query can need, by running queries."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from indexer import kernels
from indexer.analysis.query_analyzer import QueryAnalyzer
from indexer.config import Ranking
from indexer.search.execution import Engine, Request, read_query
from indexer.search.index_reader import IndexReader
from indexer.search.multi_reader import MultiReader
from indexer.shards import shards_in


def warm_up(view: MultiReader) -> None:
    language = QueryAnalyzer(view.analyzer, None)
    with kernels.always_compiled():
        language.words("词 a")
        # A kernel runs only for words that the index has, so these come from its pages.
        source = view.source()
        for reader in view.snapshot.readers[:1]:
            for page in source.pages(reader.segment.ids[reader.live][:5].tolist()):
                opening = " ".join(word.typed for word in language.words(page.text[:60])[:3])
                for text in f"{opening} zzxqy", f'"{opening}"':
                    Engine(view.source(), language, Ranking(), Request(text)).results()
                    view.shortcut.parsed(read_query(text, language, "bm25", "any", False), 1)


def warm_up_in_background(reader: IndexReader) -> None:
    """Queries use numpy meanwhile. A child process compiles, since numba would keep the interpreter's lock."""

    def load() -> None:
        while not reader.current().segments:
            time.sleep(1)
        warm_up(reader.view)

    def fill_cache() -> None:
        command = [sys.executable, "-P", "-m", __name__, str(reader.folder)]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as child:
            child.wait()

    kernels.load_in_background(load, fill_cache)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.nice(5)
    folder = Path(sys.argv[1])
    warm_up(IndexReader(folder, list(shards_in(folder)), compiled=True).view)
