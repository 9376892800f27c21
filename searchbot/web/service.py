"""The searcher behind the server, and what is asked of it."""

import asyncio
import threading
from collections.abc import Callable

from indexer.search.searcher import BaseSearcher, Health
from searchbot.web.executor import Answer, SearchExecutor


class SearchService:
    """Opens its searcher when there first is an index, so that the server may start before one exists."""

    def __init__(self, open_searcher: Callable[[], BaseSearcher]) -> None:
        self._open_searcher = open_searcher
        self._searcher: BaseSearcher | None = None
        self._opening = threading.Lock()
        self._executor = SearchExecutor()

    def searcher(self) -> BaseSearcher:
        """Raises NoIndexError until there is something to search."""
        with self._opening:
            if self._searcher is None:
                searcher = self._open_searcher()
                searcher.warm(wait=False)
                self._searcher = searcher
            return self._searcher

    async def ask(self, question: Callable[[BaseSearcher], Answer]) -> Answer:
        return await self._executor.run(lambda: question(self.searcher()))

    async def check(self) -> Health:
        """Raises what a search would, if there can be none. It does not queue behind searches."""
        return await asyncio.to_thread(lambda: self.searcher().health())

    def close(self) -> None:
        self._executor.close()
        if self._searcher:
            self._searcher.close()
