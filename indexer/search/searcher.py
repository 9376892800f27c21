"""The public way to search."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from indexer.config import IndexConfig, Ranking, load
from indexer.errors import UsageError
from indexer.search.completion import completions
from indexer.search.engine import Engine, Request, check, page_at, read_query
from indexer.search.plan import Model
from indexer.search.query import Match
from indexer.search.results import LinkedPage, Results, StoredPage
from indexer.search.shortcut import MOST_HITS
from indexer.search.view import View
from indexer.search.warming import warm_up
from indexer.search.words import Language
from indexer.segments.manifest import FOLDER, MANIFEST
from indexer.segments.snapshot import distrusting


class _Opened(NamedTuple):
    stamp: tuple[int, int] | None
    view: View
    language: Language
    weights: Ranking


class Searcher:
    """Searches a data folder's index. It is thread-safe, and follows new commits.

    With `compiled=False` it starts about a second sooner and answers more slowly, which suits a single query.
    """

    def __init__(self, folder: str | os.PathLike[str] = "data", *, compiled: bool = True) -> None:
        self._folder, self._compiled = Path(folder).absolute(), compiled
        self._manifest = str(self._folder / FOLDER / MANIFEST)
        self._config = load(self._folder, IndexConfig, partial=True)
        self._lock = threading.Lock()
        self._opened: _Opened | None = self._open(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._opened = None

    def search(
        self,
        query: str = "",
        limit: int = 10,
        offset: int = 0,
        *,
        model: Model = "web",
        match: Match = "any",
        prefer: Sequence[str] = (),
        like: Sequence[str] = (),
        min_score: float | None = None,
        explain: bool = False,
        literal: bool = False,
    ) -> Results:
        """`prefer` names categories to lift and `like` pages to move toward. A `literal` query has no syntax."""
        request = Request(query, limit, offset, model, match, _many(prefer), _many(like), min_score, explain, literal)
        _, view, language, weights = self._current()
        with distrusting():
            return Engine(view.source(), language, weights, request).results()

    def top(
        self, query: str, limit: int = 10, *, model: Model = "web", match: Match = "any", literal: bool = False
    ) -> list[tuple[str, float]]:
        """The bare ranking: each hit's URL and score."""
        check(model, match, limit)
        _, view, language, weights = self._current()
        with distrusting():
            if model == "bm25" and self._compiled and 0 < limit <= MOST_HITS:
                found = view.shortcut.bare(query, language, match, literal, limit)
                if found is None:
                    found = view.shortcut.parsed(read_query(query, language, model, match, literal), limit)
                if found is not None:
                    return found
            request = Request(query, limit, model=model, match=match, literal=literal)
            return [(hit.url, hit.score) for hit in Engine(view.source(), language, weights, request).top()]

    def complete(self, prefix: str, limit: int = 8) -> list[str]:
        """Whole queries that finish the last word."""
        _, view, language, _ = self._current()
        with distrusting():
            return completions(view.source(), language, prefix, limit)

    def page(self, url: str) -> StoredPage | None:
        with distrusting():
            return page_at(self._current().view.source(), url)

    def most_linked(self, limit: int = 10) -> list[LinkedPage]:
        """The pages of highest PageRank."""
        with distrusting():
            return self._current().view.source().most_linked(limit)

    def warm(self) -> None:
        """Load the kernels now, so that no query waits for them."""
        if self._compiled:
            opened = self._current()
            warm_up(opened.view, opened.language, opened.weights)

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._manifest)  # noqa: PTH116 (a Path costs more than the call)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _open(self, earlier: View | None) -> _Opened:
        stamp = self._stamp()
        view = View(self._folder, compiled=self._compiled, earlier=earlier)
        return _Opened(stamp, view, Language(view.snapshot.analysis, self._config.words.stop), self._config.ranking)

    def _current(self) -> _Opened:
        opened = self._opened
        # While one thread opens a new commit, the others go on with the last.
        if opened and self._stamp() not in (opened.stamp, None) and self._lock.acquire(blocking=False):
            try:
                opened = self._opened = self._opened and self._open(opened.view)
            finally:
                self._lock.release()
        if opened is None:
            raise UsageError("This Searcher is closed. Open another.")
        return opened


def _many(names: Sequence[str]) -> Sequence[str]:
    return (names,) if isinstance(names, str) else names
