"""The best BM25 hits without scoring every match: block-max MaxScore, for words and for one phrase.

It gives what the exhaustive evaluation gives, and is tested against it.
"""

from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.index.cursors import (
    CURSOR,
    END,
    PAGE,
    Cursors,
    block_bounds,
    block_count,
    count,
    count_range,
    load,
    read_block,
    seek,
    start,
    state,
)
from indexer.index.lexicon import DOC_FREQ, ENTRY, LexiconArrays, find_into
from indexer.index.phrases import MARKS, count_in_a_row, reach, start_in_order
from indexer.index.postings import BLOCK
from indexer.kernels import Kernel, i64, unchecked
from indexer.search.plan import DECIMALS, K1, bm25_idf

_SCALE = 10.0**DECIMALS
# The hits so far are rows of i64, best first. An empty row is all zeros.
POINTS, _ID, PLACE = range(3)  # 1 + the score in units of its last decimal; the page's id; base | page


class Target(NamedTuple):
    """A segment, and the statistics of the collection that it is part of."""

    lexicon: LexiconArrays
    postings: Array
    positions: Array
    lengths: Array
    live: Array
    ids: Array
    base: int
    pages: int
    flat: float
    slope: float


class _Batch(NamedTuple):
    """The pages of one block that may still get in."""

    pages: Array
    counts: Array
    norms: Array
    scores: Array


def score_of(points: int) -> float:
    return (points - 1) / _SCALE


def _norm(target: Target, length: int) -> float:
    return K1 * (target.flat + target.slope * length)


def _score(weight: float, frequency: int, norm: float) -> float:
    return weight * (K1 + 1) * frequency / (frequency + norm)


def _block_bound(target: Target, cursors: Cursors, c: int, block: int, weight: float) -> float:
    frequency, length = block_bounds(cursors, c, block)
    return _score(weight, frequency, _norm(target, length))


def _floor(best: Array) -> float:
    """A page that scores less cannot get in, not even by a tie."""
    return score_of(best[-1, POINTS] - 2)


def _offer(target: Target, best: Array, page: int, score: float) -> None:
    points, page_id, at = i64(np.rint(score * _SCALE)) + 1, target.ids[page], 0
    while at < len(best) and (best[at, POINTS] > points or (best[at, POINTS] == points and best[at, _ID] <= page_id)):
        if best[at, _ID] == page_id:  # met before, under a rarer term
            return
        at += 1
    if at < len(best) and target.live[page]:
        for row in range(len(best) - 1, at, -1):
            for column in range(3):
                best[row, column] = best[row - 1, column]
        best[at, POINTS], best[at, _ID], best[at, PLACE] = points, page_id, target.base | page


@unchecked
def _lead(target: Target, batch: _Batch, size: int, weight: float, needed: float) -> int:
    """Score a block, and keep the pages that reach `needed`."""
    if size and batch.pages[size - 1] >= len(target.lengths):
        raise IndexError("a list names a page that the segment lacks")
    kept = np.uint64(0)
    for at in range(size):
        page = batch.pages[np.uint64(at)]
        norm = _norm(target, target.lengths[np.uint64(page)])
        score = _score(weight, batch.counts[np.uint64(at)], norm)
        batch.pages[kept], batch.norms[kept], batch.scores[kept] = page, norm, score
        kept += np.uint64(score >= needed)
    return i64(kept)


@unchecked
def _follow(cursors: Cursors, c: int, batch: _Batch, size: int, weight: float, required: bool, needed: float) -> int:
    """Add one more term's scores, and keep the pages that reach `needed`."""
    kept = np.uint64(0)
    for at in range(size):
        page, norm, score = batch.pages[np.uint64(at)], batch.norms[np.uint64(at)], batch.scores[np.uint64(at)]
        if seek(cursors, c, page) == page:
            score += _score(weight, count(cursors, c), norm)
        elif required:
            continue
        batch.pages[kept], batch.norms[kept], batch.scores[kept] = page, norm, score
        kept += np.uint64(score >= needed)
    return i64(kept)


def _look_up(target: Target, keys: Array, counts: Array, flat: Array, doc_freq: Array) -> None:
    """Fill in the keys' entries, which must start as zeros, and how many pages of the collection have each."""
    if len(target.lexicon.own):
        find_into(target.lexicon, keys, flat, doc_freq)  # the block numbers that it leaves there are not needed
    for term in range(len(doc_freq)):
        doc_freq[term] = counts[term] if len(counts) else flat[ENTRY * term + DOC_FREQ]


def _top_words(target: Target, keys: bytes, terms: int, required: int, counts: Array, best: Array) -> None:
    """A page must have all of the first `required` of the NUL-ended keys, or with none, any key.

    `counts` says how many pages of the collection have each. It is empty if they are just this segment's.

    Each term in turn leads, the rarest first, and its pages are looked up in the lists after it. A page
    that an earlier term has too then scores less than it did, so it cannot get in a second time.
    """
    flat, doc_freq = np.zeros(ENTRY * terms, np.int64), np.empty(terms, np.int64)
    _look_up(target, np.frombuffer(keys, np.uint8), counts, flat, doc_freq)
    entries = flat.reshape(terms, ENTRY)
    order, weights, rest = np.empty(terms, np.int64), np.empty(terms), np.zeros(terms + 1)
    for term in range(terms):
        at = term
        while at > (0 if term < required else required) and doc_freq[order[at - 1]] > doc_freq[term]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = term
    cursors = Cursors(np.empty(CURSOR * terms, np.int64), target.postings, target.positions)
    for term in range(terms - 1, -1, -1):  # rest is the most that each term and those after it can add
        if term < required and not entries[order[term], DOC_FREQ]:
            return
        weights[term] = bm25_idf(target.pages, doc_freq[order[term]])
        start(cursors, CURSOR * term, entries[order[term]])
        for block in range(block_count(cursors, CURSOR * term)):
            rest[term] = max(rest[term], _block_bound(target, cursors, CURSOR * term, block, weights[term]))
        rest[term] += rest[term + 1]
    batch = _Batch(np.empty(BLOCK, np.int64), np.empty(BLOCK, np.int64), np.empty(BLOCK), np.empty(BLOCK))
    for lead in range(1 if required else terms):
        for term in range(lead + 1, terms):
            load(cursors, CURSOR * term, 0)
        for block in range(block_count(cursors, CURSOR * lead) if rest[lead] >= _floor(best) else 0):
            floor = _floor(best)
            if _block_bound(target, cursors, CURSOR * lead, block, weights[lead]) + rest[lead + 1] < floor:
                continue
            load(cursors, CURSOR * lead, block)
            size = read_block(cursors, CURSOR * lead, batch.pages, batch.counts, 0)
            size = _lead(target, batch, size, weights[lead], floor - rest[lead + 1])
            for term in range(lead + 1, terms):
                needed = floor - rest[term + 1]
                size = _follow(cursors, CURSOR * term, batch, size, weights[term], term < required, needed)
            for at in range(size):
                if batch.scores[at] >= _floor(best):
                    _offer(target, best, batch.pages[at], batch.scores[at])


def _top_phrase(target: Target, keys: bytes, offsets: Array, first_word: int, counts: Array, best: Array) -> None:
    """The keys start with the phrase's terms, and those from `first_word` on give it its weight.

    A phrase is no more frequent than any of its terms, so most pages' positions are never read.
    """
    text = np.frombuffer(keys, np.uint8)
    terms = len(text) - np.count_nonzero(text)
    flat, doc_freq, weight = np.zeros(ENTRY * terms, np.int64), np.empty(terms, np.int64), 0.0
    _look_up(target, text, counts, flat, doc_freq)
    for pages in doc_freq[first_word:]:
        weight += bm25_idf(target.pages, pages)
    entries = flat.reshape(terms, ENTRY)[: len(offsets)]
    cursors = Cursors(np.empty(CURSOR * len(entries), np.int64), target.postings, target.positions)
    order = np.empty(len(entries), np.int64)
    start_in_order(cursors, entries, order)
    offsets, scratch, floor, onward = offsets[order], np.empty(1 << 10, np.int64), _floor(best), 0
    marks = np.empty(MARKS, np.uint16)
    while seek(cursors, 0, onward) != END:
        page = state(cursors, 0, PAGE)
        norm, onward = _norm(target, target.lengths[page]), page + 1
        if _score(weight, count(cursors, 0), norm) < floor:
            continue
        found = reach(cursors, page)
        if found != page:
            onward = found
            continue
        least, greatest = count_range(cursors)
        if _score(weight, least, norm) >= floor:
            if 2 * greatest > len(scratch):
                scratch = np.empty(2 * greatest, np.int64)
            needed = max(1, i64(np.ceil(floor * norm / (weight * (K1 + 1) - floor))))  # to score `floor`
            frequency = count_in_a_row(cursors, offsets, scratch, marks, needed)
            if frequency > 0 and _score(weight, frequency, norm) >= floor:
                _offer(target, best, page, _score(weight, frequency, norm))
                floor = _floor(best)


top_words = Kernel(_top_words)
top_phrase = Kernel(_top_phrase)
