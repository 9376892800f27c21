"""A Searcher whose shards are on other servers."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.query_analyzer import QueryAnalyzer
from indexer.arrayfile import ArrayFile
from indexer.config import IndexConfig
from indexer.errors import DamagedIndexError, NoIndexError, SearchbotError
from indexer.index.manifest import replace_file
from indexer.kernels import cache_folder
from indexer.search.results import Results
from indexer.search.searcher import BaseSearcher, Health, Setting
from searchbot.peers.client import Peer, PeerError, RemoteMultiSearcher, RemoteSearchable, at_once
from searchbot.peers.protocol import ShardInfo, shared_token


class PeerSearcher(BaseSearcher):
    """`warn` is told why a peer is left out. Of the peers that answer with the same shard, the first is used."""

    def __init__(self, urls: Sequence[str], config: IndexConfig, deadline: float, warn: Callable[[str], None]) -> None:
        token = shared_token()
        self._peers = [Peer(url, token, deadline, warn) for url in urls]
        self._config = config
        self._languages: dict[str, QueryAnalyzer] = {}
        self._learning = threading.Lock()

    def warm(self, *, wait: bool = True) -> None:
        """Each shard's server warms itself, and may not have started yet."""

    def close(self) -> None:
        for peer in self._peers:
            peer.close()

    def health(self) -> Health:
        group, _, whole = self._choose_peers()
        pages = group.totals().pages
        return Health(pages, "" if whole and not group.has_lost_any else "A shard does not answer.")

    def _setting(self) -> Setting:
        began = time.perf_counter()
        group, language, whole = self._choose_peers()

        def amend(results: Results) -> Results:
            took_ms = round(1000 * (time.perf_counter() - began), 2)
            return replace(results, incomplete=group.has_lost_any or not whole, took_ms=took_ms)

        return Setting(group, language, self._config.ranking, amend)

    def _choose_peers(self) -> tuple[RemoteMultiSearcher, QueryAnalyzer, bool]:
        held = at_once({peer: partial(peer.call, "holdings", {}, list[ShardInfo]) for peer in self._peers})
        for peer in held:
            peer.fault = ""
        chosen, recipes, whole = _choose(held, silent=len(held) < len(self._peers))
        if not chosen:
            raise NoIndexError("The peers have no index. Run `searchbot crawl URL`, then `searchbot index`.")
        if len(recipes) > 1:
            raise SearchbotError("The peers do not cut words alike. Give them the same [words], reprocess and index.")
        sources = [RemoteSearchable(peer, shards) for peer, shards in chosen.items()]
        return RemoteMultiSearcher(sources), self._language(recipes.pop(), sources), whole

    def _language(self, recipe: str, sources: Sequence[RemoteSearchable]) -> QueryAnalyzer:
        with self._learning:
            if recipe not in self._languages:
                self._languages = {recipe: QueryAnalyzer(_analysis(recipe, sources), self._config.words.stop)}
            return self._languages[recipe]


def _choose(
    held: Mapping[Peer, Sequence[ShardInfo]], silent: bool
) -> tuple[dict[Peer, list[tuple[int, int]]], set[str], bool]:
    """Which shards to ask of each peer, and at which edition; the recipes of those; and whether they are all."""
    collections: dict[str, list[ShardInfo]] = defaultdict(list)
    for holding in (each for some in held.values() for each in some):
        collections[holding.collection].append(holding)
    editions = {name: _edition(some) for name, some in collections.items()}
    chosen: dict[Peer, list[tuple[int, int]]] = defaultdict(list)
    wanted = {(each.collection, number) for some in held.values() for each in some for number in range(each.of)}
    recipes = set()
    for peer, some in held.items():
        for collection, number, _, _, recipe_of in some:
            if (collection, number) in wanted and editions[collection] in recipe_of:
                wanted.remove((collection, number))
                chosen[peer].append((number, editions[collection]))
                recipes.add(recipe_of[editions[collection]])
    # A silent peer may have been a spare, but only the shards of one collection can prove it by their count.
    counted = len(editions) == 1 and all(each.of > 1 for some in held.values() for each in some)
    return chosen, recipes, not wanted and (counted or not (silent or not all(held.values())))


def _edition(holdings: Sequence[ShardInfo]) -> int:
    """The newest, unless some shards have yet to open it and the others still have theirs. A stale copy has no say."""
    newest = max(holding.ready for holding in holdings)
    current = [holding for holding in holdings if newest in holding.recipes]
    oldest = min((holding.ready for holding in current), default=newest)
    return oldest if all(oldest in holding.recipes for holding in current) else newest


def _analysis(recipe: str, sources: Sequence[RemoteSearchable]) -> Analyzer:
    """Queries must be cut as the pages were, so the analysis comes from a shard. It is large, and so is kept."""
    path = cache_folder() / f"peer-{recipe.encode().hex()[:64]}.analysis"
    with suppress(DamagedIndexError, OSError):
        return Analyzer(ArrayFile.open(path))
    for source in sources:
        try:
            data = source.analysis()
        except PeerError as error:
            source.peer.report(error)
            continue
        analyzer = Analyzer(ArrayFile(data, f"the analysis from {source.peer.url}"))
        with suppress(OSError):  # with nowhere to keep it, it is only slower
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, data)
        return analyzer
    raise SearchbotError("No peer sent its dictionary. Check that `searchbot serve` runs at each of them.")
