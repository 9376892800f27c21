"""Ranking by words and by meaning at once.

    score := the page's score by words + `KnnQuery.score` of its best passage's cosine

The candidates are the best by words and the nearest by meaning. They are chosen after segments and shards are merged,
and their number is fixed, so neither those nor paging change the order. All other hits keep their scores by words.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from indexer.meaning.vectors import quantize_rows, scales_of
from indexer.query.rewrite import Query, QueryWord
from indexer.query.tree import EVERYTHING, Boolean, Leaf, Node, any_page
from indexer.search.knn import KnnQuery, Neighbor, QueryVector, direction
from indexer.search.plan import Plan, narrowed
from indexer.search.rescorer import Rescorer, with_the_rest
from indexer.search.searchable import ScoredDoc, Searchable, TopDocs
from indexer.search.similarity import PRECISION
from indexer.suggest.english import is_english

BY_WORDS, BY_MEANING = 30, 30  # candidates
_SYNTAX = re.compile(r"\w")  # between two words, it is part of an operator, a filter or an exclusion


def asked_text(query: Query) -> str:
    """The query as it was typed, punctuation and all, less what it does not ask for."""
    edges = [0, *(edge for word in query.words for edge in (word.start, word.end)), len(query.text)]
    pieces = [query.text[start:end] for start, end in pairwise(edges)]
    pieces[::2] = [" " if _SYNTAX.search(gap) else gap for gap in pieces[::2]]
    return "".join(pieces).strip()


def mean_vector(vectors: Sequence[QueryVector]) -> QueryVector:
    codes = np.stack([each.codes for each in vectors if each.model == vectors[0].model])
    return replace(vectors[0], data=quantize_rows(direction(codes, scales_of(codes))[None])[0].tobytes())


def is_gibberish(words: Sequence[QueryWord]) -> bool:
    """An encoder gives any letters a vector, and among many passages some is near it."""
    return not any(
        len(word.terms) > 1 if word.cjk else len(word.folded) > 2 and is_english(word.folded) for word in words
    )


def without_optional_words(node: Node) -> Node:
    """What binds a hit by meaning too: phrases, required and excluded words, and filters."""
    if isinstance(node, Boolean) and node.operator == "and":
        return Boolean("and", tuple(map(without_optional_words, node.children)))
    is_optional = (
        isinstance(node, Boolean) and node.operator == "or" and all(isinstance(c, Leaf) for c in node.children)
    )
    return EVERYTHING if is_optional else node


class Fusion:
    """For one query."""

    def __init__(self, searchable: Searchable, rescorer: Rescorer) -> None:
        self._searchable, self._rescorer = searchable, rescorer
        self._added: dict[int, float] = {}
        self._matched_by: dict[int, list[str]] = {}
        self.found_words = False

    def search(self, plan: Plan, knn: KnnQuery, required: Node, k: int, count: bool) -> TopDocs:
        """A hit by meaning alone must match `required`."""
        by_words = replace(plan, min_score=None)
        hits = self._searchable.search(by_words, BY_WORDS, False).hits
        self.found_words, ids = bool(hits), [hit.id for hit in hits]
        neighbors = self._searchable.nearest(by_words, required, BY_MEANING, ids)
        either = replace(by_words, tree=Boolean("or", (plan.tree, required)), clauses_decide_match=False)
        if more := {each.id for each in neighbors if each.by_words or knn.matches(each.cosine)} - set(ids):
            hits += self._searchable.search(narrowed(either, any_page(sorted(more))), len(more), False).hits
        self._fuse(knn, self._rescorer.rescored(plan, hits), neighbors)
        return with_the_rest(self._searchable, plan, either, hits, k, count)

    def explanation(self, hit: ScoredDoc) -> dict[str, float]:
        return {"meaning": added} if (added := self._added.get(hit.id)) else {}

    def matched_by(self, hit: ScoredDoc) -> list[str]:
        return self._matched_by.get(hit.id, ["words"])

    def _fuse(self, knn: KnnQuery, hits: list[ScoredDoc], neighbors: list[Neighbor]) -> None:
        """A page with no vectors yet gets as much as any that it leads by words, so that it does not sink."""
        known, best = {each.id: each for each in neighbors}, 0.0
        for hit in sorted(hits, key=lambda hit: (hit.score, hit.id not in known)):
            added = best
            if neighbor := known.get(hit.id):
                best = max(best, added := knn.score(neighbor.cosine))
                self._matched_by[hit.id] = ["words"] * neighbor.by_words + ["meaning"] * knn.matches(neighbor.cosine)
            self._added[hit.id] = added
            hit.score = round((hit.score + added) * PRECISION) / PRECISION
