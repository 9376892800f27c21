"""The searcher behind the server, and what is asked of it."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from typing import Protocol

from indexer import LinkedPage, Results, StoredPage
from indexer.query.tree import Match
from indexer.search.plan import Model
from indexer.search.searcher import Health
from searchbot.web.executor import Answer, SearchExecutor


class Searching(Protocol):
    """The part of `indexer.Searcher` that the server uses. Any number of threads may call it at once."""

    def search(
        self,
        query: str,
        *,
        limit: int,
        offset: int,
        model: Model,
        match: Match,
        prefer: Sequence[str],
        like: Sequence[str],
        site: str,
        category: str,
    ) -> Results: ...

    def complete(self, prefix: str, limit: int) -> list[str]: ...

    def page(self, url: str) -> StoredPage | None: ...

    def most_linked(self, limit: int) -> list[LinkedPage]: ...

    def warm(self, *, wait: bool) -> None: ...

    def health(self) -> Health: ...

    def close(self) -> None: ...


class SearchService:
    """Opens its searcher when there first is an index, so that the server may start before one exists."""

    def __init__(self, open_searcher: Callable[[], Searching]) -> None:
        self._open_searcher = open_searcher
        self._searcher: Searching | None = None
        self._opening = threading.Lock()
        self._executor = SearchExecutor()

    def searcher(self) -> Searching:
        """Raises NoIndexError until there is something to search."""
        with self._opening:
            if self._searcher is None:
                searcher = self._open_searcher()
                searcher.warm(wait=False)
                self._searcher = searcher
            return self._searcher

    async def ask(self, question: Callable[[Searching], Answer]) -> Answer:
        return await self._executor.run(lambda: question(self.searcher()))

    async def check(self) -> Health:
        """Raises what a search would, if there can be none. It does not queue behind searches."""
        return await asyncio.to_thread(lambda: self.searcher().health())

    def close(self) -> None:
        self._executor.close()
        if self._searcher:
            self._searcher.close()
