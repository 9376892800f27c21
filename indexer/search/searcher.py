"""The public way to search."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from indexer.config import IndexConfig, Ranking, load
from indexer.errors import UsageError
from indexer.index.manifest import FOLDER, MANIFEST
from indexer.index.snapshot import distrusting, open_snapshot
from indexer.search.completion import completions
from indexer.search.editions import open_shards, signposts, stamp_of
from indexer.search.engine import Engine, Request, check, check_number, page_at, read_query
from indexer.search.plan import Model
from indexer.search.query import Match
from indexer.search.results import LinkedPage, Results, StoredPage
from indexer.search.shortcut import MOST_HITS
from indexer.search.sources import Source
from indexer.search.view import View
from indexer.search.warming import warm_up
from indexer.search.words import Language
from indexer.shards import shards_in


class Setting(NamedTuple):
    """What one query is put to."""

    source: Source
    language: Language
    weights: Ranking
    amend: Callable[[Results], Results]  # with what is known only afterwards, such as that a shard failed on the way


class BaseSearcher(ABC):
    """The questions that can be asked, wherever the index is."""

    @abstractmethod
    def _setting(self) -> Setting: ...

    @abstractmethod
    def warm(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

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
        site: str = "",
        category: str = "",
    ) -> Results:
        """`prefer` names categories to lift and `like` pages to move toward. A `literal` query has no syntax.

        `site` and `category` narrow the hits to one entry of the facets.
        """
        options = model, match, _many(prefer), _many(like), min_score, explain, literal, site, category
        request = Request(query, limit, offset, *options)
        source, language, weights, amend = self._setting()
        with distrusting():
            return amend(Engine(source, language, weights, request).results())

    def top(
        self, query: str, limit: int = 10, *, model: Model = "web", match: Match = "any", literal: bool = False
    ) -> list[tuple[str, float]]:
        """The bare ranking: each hit's URL and score."""
        request = Request(query, limit, model=model, match=match, literal=literal)
        source, language, weights, _ = self._setting()
        with distrusting():
            return [(hit.url, hit.score) for hit in Engine(source, language, weights, request).top()]

    def complete(self, prefix: str, limit: int = 8) -> list[str]:
        """Whole queries that finish the last word."""
        check_number(limit)
        source, language, *_ = self._setting()
        with distrusting():
            return completions(source, language, prefix, limit)

    def page(self, url: str) -> StoredPage | None:
        with distrusting():
            return page_at(self._setting().source, url)

    def most_linked(self, limit: int = 10) -> list[LinkedPage]:
        """The pages of highest PageRank."""
        check_number(limit)
        with distrusting():
            return self._setting().source.most_linked(limit)


class _Opened(NamedTuple):
    stamp: object
    view: View
    language: Language


class Searcher(BaseSearcher):
    """Searches a data folder's index, or the shards beneath it. It is thread-safe, and follows new commits.

    With `compiled=False` it starts about a second sooner and answers more slowly, which suits a single query.
    """

    def __init__(self, folder: str | os.PathLike[str] = "data", *, compiled: bool = True) -> None:
        self._folder, self._compiled = Path(folder).absolute(), compiled
        self._manifest = str(self._folder / FOLDER / MANIFEST)
        self._config = load(self._folder, IndexConfig, partial=True)
        shards = shards_in(self._folder)
        self._shards, self._partial = list(shards), any(place.count > len(shards) for place in shards.values())
        self._signposts = signposts(self._folder, self._shards)
        self._lock = threading.Lock()
        self._opened: _Opened | None = self._open(None)

    def close(self) -> None:
        with self._lock:
            self._opened = None

    def top(
        self, query: str, limit: int = 10, *, model: Model = "web", match: Match = "any", literal: bool = False
    ) -> list[tuple[str, float]]:
        """The bare ranking: each hit's URL and score."""
        check(model, match, limit)
        if model == "bm25" and self._compiled and 0 < limit <= MOST_HITS:
            _, view, language = self._current()
            with distrusting():
                found = view.shortcut.bare(query, language, match, literal, limit)
                if found is None:
                    found = view.shortcut.parsed(read_query(query, language, model, match, literal), limit)
            if found is not None:
                return found
        return super().top(query, limit, model=model, match=match, literal=literal)

    def warm(self) -> None:
        """Load the kernels now, so that no query waits for them."""
        if self._compiled:
            _, view, language = self._current()
            warm_up(view, language, self._config.ranking)

    def _setting(self) -> Setting:
        _, view, language = self._current()
        return Setting(view.source(), language, self._config.ranking, self._amend)

    def _amend(self, results: Results) -> Results:
        return replace(results, incomplete=True) if self._partial else results

    def _stamp(self) -> object:
        return list(map(stamp_of, self._signposts)) if self._shards else stamp_of(self._manifest)

    def _open(self, earlier: View | None) -> _Opened:
        stamp, known = self._stamp(), earlier.segments if earlier else []
        with distrusting():
            if self._shards:
                view = View(open_shards(self._folder, self._shards, compiled=self._compiled, known=known))
            else:
                view = View([open_snapshot(self._folder, compiled=self._compiled, known=known)])
        return _Opened(stamp, view, Language(view.analysis, self._config.words.stop))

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
