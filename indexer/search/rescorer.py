"""The second pass of ranking, which adds to each of the first hits the score of its best passage.

It reads every position of the query's words in a page, which would undo the pruning if all matches needed it. It comes
after segments and shards are merged, and always takes the same number of hits, so that neither changes the order, nor
does paging. Scores only rise, so the hits beyond that number stay behind.
"""

from msgspec.structs import replace

from indexer.query.tree import Boolean, any_page
from indexer.search.plan import Plan, narrowed
from indexer.search.searchable import ScoredDoc, Searchable, TopDocs, merged
from indexer.search.similarity import PRECISION

WINDOW_SIZE = 20


class Rescorer:
    """For one query."""

    def __init__(self, searchable: Searchable, weight: float) -> None:
        self._searchable, self.weight = searchable, weight
        self._added: dict[int, float] = {}

    def search(self, plan: Plan, k: int, count: bool) -> TopDocs:
        if not self.weight or not plan.highlights or plan.sort == "date":
            return self._searchable.search(plan, k, count)
        if plan.min_score is not None:
            return self._search_above(plan, plan.min_score, k, count)
        found = self._searchable.search(plan, max(k, WINDOW_SIZE) if k else 0, count)
        found.hits = (self._rescored(plan, found.hits[:WINDOW_SIZE]) + found.hits[WINDOW_SIZE:])[:k]
        return found

    def explanation(self, hit: ScoredDoc) -> dict[str, float]:
        return {"best passage": added} if (added := self._added.get(hit.id)) else {}

    def _search_above(self, plan: Plan, min_score: float, k: int, count: bool) -> TopDocs:
        """The least score applies after rescoring, so the first hits are counted apart from the rest."""
        unbounded = replace(plan, min_score=None)
        first = self._rescored(plan, self._searchable.search(unbounded, WINDOW_SIZE, False).hits)
        kept = [hit for hit in first if hit.score >= min_score]
        counted = self._searchable.search(narrowed(unbounded, any_page(hit.id for hit in kept)), 0, count)
        rest = self._searchable.search(narrowed(plan, Boolean("none", (any_page(hit.id for hit in first),))), k, count)
        return merged([replace(counted, hits=kept), rest], k)

    def _rescored(self, plan: Plan, hits: list[ScoredDoc]) -> list[ScoredDoc]:
        for page, score in self._searchable.passage_scores(plan, hits) if hits else ():
            self._added[page] = self.weight * score
        for hit in hits:
            hit.score = round((hit.score + self._added.get(hit.id, 0.0)) * PRECISION) / PRECISION
        return sorted(hits, key=lambda hit: (-hit.score, hit.id))
