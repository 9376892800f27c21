"""What a query is put to. A segment is a source, and so is a group of sources: an index, or several shards."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from indexer.analysis.query_analyzer import Pattern
from indexer.arrayfile import Array
from indexer.index.terms import FIELDS
from indexer.search.cosine import Dimensions
from indexer.search.plan import Plan, Totals
from indexer.search.results import Hit, LinkedPage, StoredPage

Answer = TypeVar("Answer")
Likeness = Literal["near", "beginning"]


class Scored(NamedTuple):
    score: float
    id: int
    url: str


class Ranked(NamedTuple):
    best: list[Scored]
    total: int
    total_full: int
    categories: dict[str, int]
    sites: dict[str, int]


class Searchable(Protocol):
    def totals(self) -> Totals: ...

    def frequencies(self, patterns: Sequence[Pattern], fields: tuple[int, ...]) -> Array:
        """For each pattern, how many pages have it in each field."""

    def rank(self, plan: Plan, best: int, count: bool) -> Ranked:
        """The best hits and the total; with `count`, the other counts too."""

    def describe(self, plan: Plan, hits: Sequence[Scored], explain: bool) -> list[Hit]:
        """Those of the hits that are here, in any order."""

    def pages(self, ids: Sequence[int]) -> list[StoredPage]:
        """Those of the pages that are here, in any order."""

    def most_linked(self, limit: int) -> list[LinkedPage]: ...

    def spellings(self, likeness: Likeness, text: str) -> dict[str, int]:
        """Words that are written like a folded text, and how many pages have each."""

    def has_norms(self, version: str) -> bool:
        """Whether the cosine model is ready for this version of the whole collection."""

    def dimensions(self) -> Dimensions: ...

    def set_norms(self, totals: Totals, collection: Dimensions) -> None: ...


class MultiSearcher:
    def __init__(self, sources: Sequence[Searchable]) -> None:
        self.sources = sources

    def ask(self, question: Callable[[Searchable], Answer]) -> list[Answer]:
        """Every source's answer. A group of remote shards asks them at once, and leaves out those that are down."""
        return [question(source) for source in self.sources]

    def totals(self) -> Totals:
        each = self.ask(lambda source: source.totals())
        return Totals(
            sum(totals.pages for totals in each),
            tuple(sum(totals.lengths[field] for totals in each) for field in FIELDS),
            " ".join(totals.version for totals in each),
            any(totals.incomplete for totals in each) or len(each) < len(self.sources),
        )

    def frequencies(self, patterns: Sequence[Pattern], fields: tuple[int, ...]) -> Array:
        each = self.ask(lambda source: source.frequencies(patterns, fields))
        return sum(each, np.zeros((len(patterns), len(fields)), np.int64))

    def rank(self, plan: Plan, best: int, count: bool) -> Ranked:
        return merged(self.ask(lambda source: source.rank(plan, best, count)), best)

    def describe(self, plan: Plan, hits: Sequence[Scored], explain: bool) -> list[Hit]:
        return [hit for found in self.ask(lambda source: source.describe(plan, hits, explain)) for hit in found]

    def pages(self, ids: Sequence[int]) -> list[StoredPage]:
        return [page for found in self.ask(lambda source: source.pages(ids)) for page in found]

    def most_linked(self, limit: int) -> list[LinkedPage]:
        pages = [page for found in self.ask(lambda source: source.most_linked(limit)) for page in found]
        return sorted(pages, key=lambda page: (-page.pagerank, page.url))[:limit]

    def spellings(self, likeness: Likeness, text: str) -> dict[str, int]:
        return _added(self.ask(lambda source: source.spellings(likeness, text)))

    def has_norms(self, version: str) -> bool:
        return all(self.ask(lambda source: source.has_norms(version)))

    def dimensions(self) -> Dimensions:
        return Dimensions.joined(self.ask(lambda source: source.dimensions()))

    def set_norms(self, totals: Totals, collection: Dimensions) -> None:
        self.ask(lambda source: source.set_norms(totals, collection))


def merged(each: Sequence[Ranked], best: int) -> Ranked:
    return Ranked(
        sorted((hit for ranked in each for hit in ranked.best), key=lambda hit: (-hit.score, hit.id))[:best],
        sum(ranked.total for ranked in each),
        sum(ranked.total_full for ranked in each),
        _added(ranked.categories for ranked in each),
        _added(ranked.sites for ranked in each),
    )


def _added(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    """The greatest first."""
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return dict(sorted(total.items(), key=lambda item: (-item[1], item[0])))
