"""The public way to search."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from indexer import kernels
from indexer.analysis.query_analyzer import QueryAnalyzer
from indexer.config import IndexConfig, Ranking, load
from indexer.errors import UsageError
from indexer.query.tree import Match
from indexer.search.execution import Engine, Request, check, check_number, page_at, read_query
from indexer.search.index_reader import IndexReader
from indexer.search.multi_reader import MultiReader
from indexer.search.plan import Model
from indexer.search.results import LinkedPage, Results, StoredPage
from indexer.search.searchable import Searchable
from indexer.search.shortcut import MOST_HITS
from indexer.search.warmup import warm_up, warm_up_in_background
from indexer.shards import shards_in
from indexer.suggest.completion import completions


class Setting(NamedTuple):
    """What one query is put to."""

    source: Searchable
    language: QueryAnalyzer
    weights: Ranking
    amend: Callable[[Results], Results]  # with what is known only afterwards, such as that a shard failed on the way


class Health(NamedTuple):
    pages: int
    fault: str  # a sentence that a visitor may read, if searches work but not as they should


class BaseSearcher(ABC):
    """The questions that can be asked, wherever the index is."""

    @abstractmethod
    def _setting(self) -> Setting: ...

    @abstractmethod
    def warm(self, *, wait: bool = True) -> None: ...

    @abstractmethod
    def health(self) -> Health:
        """Raises what a search would, if there can be none."""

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
        return amend(Engine(source, language, weights, request).results())

    def top(
        self, query: str, limit: int = 10, *, model: Model = "web", match: Match = "any", literal: bool = False
    ) -> list[tuple[str, float]]:
        """The bare ranking: each hit's URL and score."""
        request = Request(query, limit, model=model, match=match, literal=literal)
        source, language, weights, _ = self._setting()
        return [(hit.url, hit.score) for hit in Engine(source, language, weights, request).top()]

    def complete(self, prefix: str, limit: int = 8) -> list[str]:
        """Whole queries that finish the last word."""
        check_number(limit)
        source, language, *_ = self._setting()
        return completions(source, language, prefix, limit)

    def page(self, url: str) -> StoredPage | None:
        return page_at(self._setting().source, url)

    def most_linked(self, limit: int = 10) -> list[LinkedPage]:
        """The pages of highest PageRank."""
        check_number(limit)
        return self._setting().source.most_linked(limit)


class Searcher(BaseSearcher):
    """Searches a data folder's index, or the shards beneath it. It is thread-safe, and follows new commits.

    With `compiled=False` it starts about a second sooner and answers more slowly, which suits a single query.
    """

    def __init__(self, folder: str | os.PathLike[str] = "data", *, compiled: bool = True) -> None:
        folder, self._compiled = Path(folder).absolute(), compiled
        self._config = load(folder, IndexConfig, partial=True)
        shards = shards_in(folder)
        self._partial = any(place.count > len(shards) for place in shards.values())
        self._reader: IndexReader | None = IndexReader(folder, list(shards), compiled=compiled)
        self._language = QueryAnalyzer(self._reader.view.analyzer, self._config.words.stop)

    def close(self) -> None:
        self._reader = None

    def top(
        self, query: str, limit: int = 10, *, model: Model = "web", match: Match = "any", literal: bool = False
    ) -> list[tuple[str, float]]:
        """The bare ranking: each hit's URL and score."""
        check(model, match, limit)
        if model == "bm25" and self._compiled and kernels.ready() and 0 < limit <= MOST_HITS:
            view, language = self._current()
            found = view.shortcut.bare(query, language, match, literal, limit)
            if found is None:
                found = view.shortcut.parsed(read_query(query, language, model, match, literal), limit)
            if found is not None:
                return found
        return super().top(query, limit, model=model, match=match, literal=literal)

    def warm(self, *, wait: bool = True) -> None:
        """Load the kernels, so that no query waits for them. Without `wait`, queries use numpy until that is done."""
        if self._compiled and wait:
            warm_up(self._open_reader().current())
        elif self._compiled:
            warm_up_in_background(self._open_reader())

    def health(self) -> Health:
        reader = self._open_reader()
        pages = reader.current().source().totals().pages
        return Health(pages, "The latest commit cannot be opened, so an earlier one answers." if reader.fault else "")

    def _setting(self) -> Setting:
        view, language = self._current()
        return Setting(view.source(), language, self._config.ranking, self._amend)

    def _amend(self, results: Results) -> Results:
        return replace(results, incomplete=True) if self._partial else results

    def _current(self) -> tuple[MultiReader, QueryAnalyzer]:
        view, language = self._open_reader().current(), self._language
        if language.analyzer is not view.analyzer:
            language = self._language = QueryAnalyzer(view.analyzer, self._config.words.stop)
        return view, language

    def _open_reader(self) -> IndexReader:
        if (reader := self._reader) is None:
            raise UsageError("This Searcher is closed. Open another.")
        return reader


def _many(names: Sequence[str]) -> Sequence[str]:
    return (names,) if isinstance(names, str) else names
