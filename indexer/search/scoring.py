"""The scores of one segment's pages under a plan."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from indexer.arrayfile import Array
from indexer.kernels import Kernel
from indexer.search.lists import Lists, Postings
from indexer.search.matching import in_categories, matching
from indexer.search.parser import any_of
from indexer.search.plan import DECIMALS, K1, Feature, Field, Plan
from indexer.search.tables import Tables
from indexer.search.words import Pattern
from indexer.segments.terms import BODY, TITLE

_FIELD, _WEIGHT, _FLAT, _SLOPE, _MOST = range(5)
_PROXIMITY_FIELDS = (BODY, TITLE)
_WINDOW = 8
_ADJACENT_SHARE = 2 / 3  # of the proximity score, as in the sequential dependence model
_ADDRESS_SCORE = 1000.0


def saturated(frequency: Array) -> Array:
    """BM25's curve, of a frequency that is already weighed by field and length."""
    return frequency * (K1 + 1) / (frequency + K1)


def _accumulate_plainly(
    found: Postings, fields: Array, lengths: Array, weight: float, bonus: float, out: Array
) -> None:
    rows = np.repeat(fields, found.sizes, axis=0)
    norms = rows[:, _FLAT] + rows[:, _SLOPE] * lengths[rows[:, _FIELD].astype(int), found.pages]
    pages, places = np.unique(found.pages, return_inverse=True)
    weighed = rows[:, _WEIGHT] * np.minimum(found.counts, rows[:, _MOST]) / norms
    out[0, pages] += weight * saturated(np.bincount(places, weighed)) + bonus


def _accumulate(found: Postings, fields: Array, lengths: Array, weight: float, bonus: float, out: Array) -> None:
    """Add to out[0]. out[1] is scratch, left all zeros."""
    scores, frequencies, start = out[0], out[1], 0
    for row in range(len(fields)):
        field_weight, flat, slope = fields[row, _WEIGHT], fields[row, _FLAT], fields[row, _SLOPE]
        field_lengths, most = lengths[int(fields[row, _FIELD])], fields[row, _MOST]
        for at in range(start, start + found.sizes[row]):
            page = np.uint64(found.pages[at])
            frequencies[page] += field_weight * min(found.counts[at], most) / (flat + slope * field_lengths[page])
        start += found.sizes[row]
    for at in range(start):
        page = np.uint64(found.pages[at])
        if frequencies[page]:
            scores[page] += weight * saturated(frequencies[page]) + bonus
            frequencies[page] = 0


_accumulating = Kernel(_accumulate)


class Scorer:
    def __init__(self, lists: Lists, tables: Tables, plan: Plan) -> None:
        self._lists, self._tables, self._plan = lists, tables, plan
        self._segment = lists.segment
        self._fields = tuple(field.field for field in plan.fields)

    def scores(self, pages: Array, best: int | None) -> tuple[Array, Array]:
        """Pages and their scores. With `best`, pages that cannot be among so many may be left out."""
        text, lifts, standing = self._text(self._plan.features)[pages], self._lifts(pages), self._standing(pages)
        if best is not None and best < len(pages):
            least = text * (1 + lifts) + standing
            most = sum(pair.weight for pair in self._plan.neighbours) * (K1 + 1) * len(_PROXIMITY_FIELDS)
            most *= 1 + self._plan.lift
            kept = np.flatnonzero(least >= -np.partition(-least, best - 1)[best - 1] - most - 10**-DECIMALS)
            pages, text = pages[kept], text[kept]
            lifts, standing = self._lifts(pages), standing[kept]
        return pages, ((text + self._proximity(pages)) * (1 + lifts) + standing).round(DECIMALS)

    def parts(self, pages: Array) -> dict[str, Array]:
        """For sorted pages, named parts that add up to their scores."""
        features = sorted(self._plan.features, key=lambda feature: feature.label)
        parts = {label: self._text(list(same))[pages] for label, same in groupby(features, lambda each: each.label)}
        parts["proximity"] = self._proximity(pages)
        parts["preferred category"] = sum(parts.values()) * np.asarray(self._lifts(pages))
        parts["PageRank"] = self._links(pages)
        parts["pasted address"] = self._standing(pages) - parts["PageRank"]
        return parts

    def _text(self, features: Sequence[Feature]) -> Array:
        lists, model = self._lists, self._plan.model
        lists.look_up([feature.pattern for feature in features], self._fields)
        out = np.zeros((2, self._segment.size))
        fields = np.array(self._plan.fields, float)
        accumulate = _accumulating.compiled if self._segment.compiled else _accumulate_plainly
        for feature in features:
            found = lists.postings(feature.pattern, self._fields)
            if model in ("web", "bm25"):
                accumulate(found, fields, self._tables.lengths, feature.weight, feature.bonus, out)
            else:
                sizes = self._tables.lengths[BODY] if model == "tfidf" else self._tables.norms[1]
                out[0, found.pages] += feature.weight * found.counts / sizes[found.pages]
        scores: Array = out[0]
        return scores

    def _proximity(self, pages: Array) -> Array:
        """The title scores apart, because a long text's frequencies would leave it nothing to add."""
        scores = np.zeros(len(pages))
        if self._plan.neighbours and len(pages):
            wanted = np.zeros(self._segment.size, bool)
            wanted[pages] = True
            for field in self._plan.fields:
                if field.field in _PROXIMITY_FIELDS:
                    self._add_proximity(field, pages, wanted, scores)
        return scores

    def _add_proximity(self, field: Field, pages: Array, wanted: Array, scores: Array) -> None:
        lists, followed = self._lists, self._segment.followed
        lists.look_up([Pattern((text,)) for pair in self._plan.neighbours for text in pair[:2]], (field.field,))
        norms = (field.flat + field.slope * self._tables.lengths[field.field, pages]) / field.weight
        last, seconds = "", np.zeros(0, np.int64)
        for first, second, distance, weight in self._plan.neighbours:
            firsts = seconds if first == last else lists.occurrences(Pattern((first,)), field.field, wanted)
            last, seconds = second, lists.occurrences(Pattern((second,)), field.field, wanted)
            close = firsts[followed(firsts, seconds, 1 - _WINDOW, _WINDOW - 1)]
            if len(close):
                adjacent = close[followed(close, seconds, distance, distance)]
                for found, share in (adjacent, _ADJACENT_SHARE), (close, 1 - _ADJACENT_SHARE):
                    counts = np.bincount(np.searchsorted(pages, found >> 32), minlength=len(pages))
                    scores += weight * share * saturated(counts / norms)

    def _lifts(self, pages: Array) -> Array | float:
        return self._plan.lift * in_categories(self._segment, self._plan.prefer)[pages] if self._plan.prefer else 0.0

    def _links(self, pages: Array) -> Array:
        scores: Array = self._plan.link_weight * self._tables.links(self._plan.totals.pages)[pages]
        return scores

    def _standing(self, pages: Array) -> Array:
        """What a page scores whatever its words."""
        scores = self._links(pages)
        if self._plan.addresses:
            scores += _ADDRESS_SCORE * matching(self._lists, any_of(self._plan.addresses), ())[pages]
        return scores
