"""What a query runs against: a shard, or several together. A query asks for statistics, collects, and fetches."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import add
from typing import Generic, Protocol, TypeVar

import numpy as np
from msgspec import Struct

from indexer.arrayfile import Array
from indexer.index.terms import FIELDS
from indexer.query.tree import Phrase, Prefix, Term
from indexer.ranking.hits import Fetched, Fruit, ScoredDoc
from indexer.ranking.plan import UNCOUNTED, CollectionStatistics, Field, Plan
from indexer.ranking.vectors import QueryVector
from indexer.results import LinkedPage, StoredPage
from indexer.rewriting.evidence import Expansion
from indexer.scoring.collectors import Collector
from indexer.scoring.facets import by_count
from indexer.urls import page_id

Answer = TypeVar("Answer")


class Lookups(Struct, frozen=True, gc=False):
    """Several questions that one round trip answers."""

    leaves: list[Term | Phrase | Prefix]
    fields: tuple[Field, ...]
    expansions: list[tuple[str, Expansion]]
    texts: list[str]  # These are to be embedded.
    collectors: list[Collector]


class Findings(Struct, frozen=True, gc=False):
    """The answers to `Lookups`, in their order."""

    doc_freqs: list[list[int]]
    expansions: list[dict[str, int]]
    vectors: list[QueryVector | str]
    fruits: list[Fruit]


class Part(Protocol):
    """What a segment and a shard both answer."""

    def statistics(self) -> CollectionStatistics: ...

    def doc_freqs(self, leaves: Sequence[Term | Phrase | Prefix], fields: tuple[Field, ...]) -> Array:
        """Count, for each leaf, the pages that have it in each field. `page_counts` reads the sum of these."""

    def expand_word(self, text: str, how: Expansion) -> dict[str, int]:
        """Find the words related to a text, and how many pages have each.

        `how` chooses those that are spelt nearly the same, those that begin with it, or those that add a number to it.
        """

    def embed(self, text: str) -> QueryVector | str:
        """Return a text's vector, or the code of a notice that says why there is none."""

    def page_vectors(self, ids: Sequence[int]) -> list[QueryVector]:
        """Return the mean vector of each of the pages that is here and has any."""

    def fetch(self, plan: Plan, hits: Sequence[ScoredDoc], explain: bool, passages: int) -> Fetched:
        """Return those of the hits that are here, with their titles and snippets, and the pages of their groups."""

    def pages(self, ids: Sequence[int], sections: bool = False) -> list[StoredPage]:
        """Return those of the pages that are here, in any order."""

    def most_linked(self, limit: int) -> list[LinkedPage]: ...

    def has_vector_lengths(self, version: str) -> bool:
        """Test whether the cosine model is ready for this version of the whole collection."""

    def cosine_terms(self) -> dict[str, int]:
        """Return each dimension of the cosine model, and how many pages have it."""

    def set_vector_lengths(self, statistics: CollectionStatistics, doc_freqs: dict[str, int]) -> None:
        """Work out and keep the pages' vector lengths, which the cosine model needs."""


class Shard(Part, Protocol):
    def collect(self, collectors: Sequence[Collector]) -> list[Fruit]:
        """Run the collectors together, and return the fruit of each."""

    def look_up(self, lookups: Lookups) -> Findings:
        """Answer a batch of questions in one round trip."""


P = TypeVar("P", bound=Part)


class MultiSearcher(ABC, Generic[P]):
    """Answers as a shard does, by merging the answers of its parts. Make one for each query."""

    incomplete = False  # A shard is missing.
    is_remote = False  # Each question is a round trip.

    def __init__(self, parts: Sequence[P]) -> None:
        self.parts = parts

    def ask(self, question: Callable[[P], Answer]) -> list[Answer]:
        """Return every part's answer. Remote shards are asked at once, and those that are down are left out."""
        return list(map(question, self.parts))

    @abstractmethod
    def collect(self, collectors: Sequence[Collector]) -> list[Fruit]: ...

    @abstractmethod
    def look_up(self, lookups: Lookups) -> Findings: ...

    def statistics(self) -> CollectionStatistics:
        return summed_statistics(self.ask(lambda each: each.statistics()))

    def doc_freqs(self, leaves: Sequence[Term | Phrase | Prefix], fields: tuple[int, ...]) -> Array:
        counts = self.ask(lambda each: each.doc_freqs(leaves, fields))
        return reduce(add, counts) if counts else np.zeros((len(leaves), len(fields)), np.int64)

    def expand_word(self, text: str, how: Expansion) -> dict[str, int]:
        return by_count(_summed(self.ask(lambda each: each.expand_word(text, how))))

    def embed(self, text: str) -> QueryVector | str:
        return _first_vector(each.embed(text) for each in self.parts)

    def page_vectors(self, ids: Sequence[int]) -> list[QueryVector]:
        return [vector for found in self.ask(lambda each: each.page_vectors(ids)) for vector in found]

    def fetch(self, plan: Plan, hits: Sequence[ScoredDoc], explain: bool, passages: int) -> Fetched:
        parts = self.ask(lambda each: each.fetch(plan, hits, explain, passages))
        return Fetched(
            [hit for each in parts for hit in each.hits],
            [some for each in parts for some in each.members],
            [some for each in parts for some in each.glosses],
        )

    def pages(self, ids: Sequence[int], sections: bool = False) -> list[StoredPage]:
        return [page for found in self.ask(lambda each: each.pages(ids, sections)) for page in found]

    def most_linked(self, limit: int) -> list[LinkedPage]:
        pages = [page for found in self.ask(lambda each: each.most_linked(limit)) for page in found]
        return sorted(pages, key=lambda page: (-page.pagerank, page_id(page.url)))[:limit]

    def has_vector_lengths(self, version: str) -> bool:
        return all(self.ask(lambda each: each.has_vector_lengths(version)))

    def cosine_terms(self) -> dict[str, int]:
        return _summed(self.ask(lambda each: each.cosine_terms()))

    def set_vector_lengths(self, statistics: CollectionStatistics, doc_freqs: dict[str, int]) -> None:
        self.ask(lambda each: each.set_vector_lengths(statistics, doc_freqs))


class Shards(MultiSearcher[Shard]):
    def collect(self, collectors: Sequence[Collector]) -> list[Fruit]:
        return _merged_fruits(collectors, self.ask(lambda each: each.collect(collectors)))

    def look_up(self, lookups: Lookups) -> Findings:
        """Put a batch of questions to every shard, and merge their answers to each question."""
        found = self.ask(lambda each: each.look_up(lookups))
        return Findings(
            doc_freqs=reduce(add, (np.array(each.doc_freqs, np.int64) for each in found)).tolist(),
            expansions=[by_count(_summed(some)) for some in zip(*(each.expansions for each in found), strict=True)],
            vectors=[_first_vector(some) for some in zip(*(each.vectors for each in found), strict=True)],
            fruits=_merged_fruits(lookups.collectors, [each.fruits for each in found]),
        )

    def embed(self, text: str) -> QueryVector | str:
        return _first_vector(self.ask(lambda each: each.embed(text)))


def page_counts(doc_freqs: Array) -> Array:
    """Turn the sum of the parts' `doc_freqs` into counts. A leaf that only uncounted pages have gets 1."""
    counts: Array = np.maximum(doc_freqs % UNCOUNTED, doc_freqs > 0)
    return counts


def summed_statistics(parts: Sequence[CollectionStatistics]) -> CollectionStatistics:
    """Combine the statistics of several segments or shards into those of the whole."""
    languages = sum((Counter(dict(each.languages)) for each in parts), Counter[str]())
    return CollectionStatistics(
        pages=sum(each.pages for each in parts),
        lengths=tuple(sum(each.lengths[field] for each in parts) for field in FIELDS),
        version=" ".join(each.version for each in parts),
        meaning=any(each.meaning for each in parts),
        has_groups=any(each.has_groups for each in parts),
        has_shared_groups=any(each.has_shared_groups for each in parts),
        versions=tuple(sorted({label for each in parts for label in each.versions})),
        hides_anchors=any(each.hides_anchors for each in parts),
        field_names=tuple(sorted({name for each in parts for name in each.field_names})),
        hides_pages=any(each.hides_pages for each in parts),
        moves=tuple(sorted({move for each in parts for move in each.moves})),
        valid_until=min((each.valid_until for each in parts), default=np.inf),
        languages=tuple(sorted(languages.items())),
    )


def _merged_fruits(collectors: Sequence[Collector], by_shard: Sequence[list[Fruit]]) -> list[Fruit]:
    """Merge the shards' results, giving one for each collector."""
    return [collector.merge_fruits([each[at] for each in by_shard]) for at, collector in enumerate(collectors)]


def _first_vector(answers: Iterable[QueryVector | str]) -> QueryVector | str:
    """Return the first answer that is a vector, or else the last notice code, which says why there is none."""
    answer: QueryVector | str = "no_model"
    for answer in answers:
        if isinstance(answer, QueryVector):
            break
    return answer


def _summed(parts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for counts in filter(None, parts):
        total.update(counts)
    return total
