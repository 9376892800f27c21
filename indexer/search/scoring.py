"""The scores of one segment's pages under a plan."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from indexer.analysis.query_analyzer import Pattern
from indexer.arrayfile import Array
from indexer.index.lexicon import DOC_FREQ, ENTRY
from indexer.index.postings import DocSet
from indexer.index.terms import BODY, TITLE
from indexer.kernels import Kernel
from indexer.query.parser import any_of
from indexer.search.contenders import Matches, Pairs, contenders
from indexer.search.matching import in_categories, matching
from indexer.search.plan import ADJACENT_SHARE, DECIMALS, WINDOW, Feature, Field, Plan, saturated
from indexer.search.postings_cache import Postings, PostingsCache
from indexer.search.segment_cache import SegmentCache

_FIELD, _WEIGHT, _FLAT, _SLOPE, _MOST = range(5)
_PROXIMITY_FIELDS = (BODY, TITLE)
_ADDRESS_SCORE = 1000.0
_SPARSE = 8  # scores in a cache line


def _accumulate_plainly(
    found: Postings, fields: Array, lengths: Array, weight: float, bonus: float, out: Array
) -> None:
    rows = np.repeat(fields, found.sizes, axis=0)
    norms = rows[:, _FLAT] + rows[:, _SLOPE] * lengths[rows[:, _FIELD].astype(int), found.pages]
    pages, places = np.unique(found.pages, return_inverse=True)
    weighed = rows[:, _WEIGHT] * np.minimum(found.counts, rows[:, _MOST]) / norms
    out[0, pages] += weight * saturated(np.bincount(places, weighed)) + bonus


def _accumulate(found: Postings, fields: Array, lengths: Array, weight: float, bonus: float, out: Array) -> None:
    """Add to out[0]. With several fields, out[1] is scratch, left all zeros."""
    scores, frequencies, start = out[0], out[-1], 0
    for row in range(len(fields)):
        field_weight, flat, slope = fields[row, _WEIGHT], fields[row, _FLAT], fields[row, _SLOPE]
        field_lengths, most = lengths[int(fields[row, _FIELD])], fields[row, _MOST]
        for at in range(start, start + found.sizes[row]):
            page = np.uint64(found.pages[at])
            frequency = field_weight * min(found.counts[at], most) / (flat + slope * field_lengths[page])
            if len(fields) == 1:
                scores[page] += weight * saturated(frequency) + bonus
            else:
                frequencies[page] += frequency
        start += found.sizes[row]
    for at in range(start if len(fields) > 1 else 0):
        page = np.uint64(found.pages[at])
        if frequencies[page]:
            scores[page] += weight * saturated(frequencies[page]) + bonus
            frequencies[page] = 0


_accumulating = Kernel(_accumulate)


class Scorer:
    def __init__(self, lists: PostingsCache, tables: SegmentCache, plan: Plan) -> None:
        self._lists, self._tables, self._plan = lists, tables, plan
        self._segment = lists.segment
        self._fields = tuple(field.field for field in plan.fields)
        self._all_lifts = float(plan.lift) * in_categories(self._segment, plan.prefer) if plan.prefer else np.zeros(0)

    def scores(self, pages: Array) -> Array:
        """Of sorted pages."""
        return self._combined(pages, self._text(self._plan.features, pages), self._proximity(pages))

    def contenders(self, pages: Array, best: int, floor: float) -> tuple[Array, Array]:
        """Sorted pages and their scores, less most of those that are below `floor` or not among the `best`."""
        plan, text = self._plan, self._text(self._plan.features, pages)
        links = self._tables.links(plan.totals.pages)
        matches = Matches(pages, text, self._all_lifts, float(plan.lift), *links, float(plan.link_weight))
        pages, proximity = contenders.compiled(self._segment.streams, matches, self._pairs(), best, floor)
        return pages, self._combined(pages, text, proximity)

    def parts(self, pages: Array) -> dict[str, Array]:
        """For sorted pages, named parts that add up to their scores."""
        features = sorted(self._plan.features, key=lambda feature: feature.label)
        labelled = groupby(features, lambda each: each.label)
        parts = {label: self._text(list(same), pages)[pages] for label, same in labelled}
        parts["proximity"] = self._proximity(pages)
        parts["preferred category"] = self._lifted(sum(parts.values(), np.zeros(len(pages))), pages)
        parts["PageRank"] = self._links(pages)
        parts["pasted address"] = self._standing(pages) - parts["PageRank"]
        return parts

    def _combined(self, pages: Array, text: Array, proximity: Array) -> Array:
        words = text[pages] + proximity
        scores: Array = words + self._lifted(words, pages) + self._standing(pages)
        return scores.round(DECIMALS)

    def _lifted(self, words: Array, pages: Array) -> Array:
        """What a preferred category adds. With no words to score, it is as if they had scored 1."""
        return (words if self._plan.features else np.ones(len(pages))) * self._lifts(pages)

    def _text(self, features: Sequence[Feature], pages: Array) -> Array:
        """An entry for every page of the segment, of which only those of `pages` mean anything."""
        lists, model = self._lists, self._plan.model
        lists.look_up([feature.pattern for feature in features], self._fields)
        shape = min(len(self._fields), 2), self._segment.size
        # Clearing it all would cost more than most queries' postings do.
        sparse = self._segment.compiled and model in ("web", "bm25") and _SPARSE * len(pages) < self._segment.size
        out = np.empty(shape) if sparse else np.zeros(shape)
        for row in out if sparse else ():
            row[pages] = 0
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
            wanted = DocSet.of(pages, self._segment.size)
            for field in self._plan.fields:
                if field.field in _PROXIMITY_FIELDS:
                    self._add_proximity(field, wanted, scores)
        return scores

    def _add_proximity(self, field: Field, wanted: DocSet, scores: Array) -> None:
        lists, followed, pages = self._lists, self._segment.followed, wanted.pages
        lists.look_up([Pattern((text,)) for pair in self._plan.neighbours for text in pair[:2]], (field.field,))
        norms = (field.flat + field.slope * self._tables.lengths[field.field, pages]) / field.weight
        last, seconds = "", np.zeros(0, np.int64)
        for first, second, distance, weight in self._plan.neighbours:
            firsts = seconds if first == last else lists.occurrences(Pattern((first,)), field.field, wanted)
            last, seconds = second, lists.occurrences(Pattern((second,)), field.field, wanted)
            close = firsts[followed(firsts, seconds, 1 - WINDOW, WINDOW - 1)]
            if len(close):
                adjacent = close[followed(close, seconds, distance, distance)]
                for found, share in (adjacent, ADJACENT_SHARE), (close, 1 - ADJACENT_SHARE):
                    counts = np.bincount(np.searchsorted(pages, found >> 32), minlength=len(pages))
                    scores += weight * share * saturated(counts / norms)

    def _pairs(self) -> Pairs:
        rows, entries = [], []
        for place, field in enumerate(self._plan.fields):
            for first, second, distance, weight in self._plan.neighbours if field.field in _PROXIMITY_FIELDS else ():
                both = [self._lists.entries(Pattern((text,)), self._fields)[place] for text in (first, second)]
                if both[0][DOC_FREQ] and both[1][DOC_FREQ]:
                    rows.append((field.field, distance, weight, field.flat / field.weight, field.slope / field.weight))
                    entries += both
        table = np.array(rows, float).reshape(-1, 5)
        return Pairs(table, np.array(entries, np.int64).reshape(-1, ENTRY), self._tables.lengths)

    def _lifts(self, pages: Array) -> Array | float:
        return self._all_lifts[pages] if self._plan.prefer else 0.0

    def _links(self, pages: Array) -> Array:
        scores: Array = self._plan.link_weight * self._tables.links(self._plan.totals.pages).values[pages]
        return scores

    def _standing(self, pages: Array) -> Array:
        """What a page scores whatever its words."""
        scores = self._links(pages)
        if self._plan.addresses:
            scores += _ADDRESS_SCORE * matching(self._lists, any_of(self._plan.addresses), ())[pages]
        return scores
