"""The best BM25 hits without scoring every match: block-max MaxScore, for words and for one phrase.

It gives what the exhaustive evaluation gives, and is tested against it.
"""

from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.kernels import Kernel, wide
from indexer.search.plan import DECIMALS, K1
from indexer.segments.cursors import (
    CURSOR,
    END,
    PAGE,
    Cursors,
    advance,
    align,
    block_bounds,
    block_count,
    count,
    count_in_a_row,
    current_block,
    load,
    seek,
    start,
)
from indexer.segments.lexicon import PAGES
from indexer.segments.postings import Streams

_SCALE = 10.0**DECIMALS


class Pages(NamedTuple):
    lengths: Array
    live: Array
    ids: Array


class Best(NamedTuple):
    """The hits so far, best first; an empty place scores -1."""

    scores: Array
    ids: Array
    places: Array  # the segment's number << 32 | page


class Norm(NamedTuple):
    flat: float
    slope: float


def _score(weight: float, frequency: int, length: int, norm: Norm) -> float:
    return weight * (K1 + 1) * frequency / (frequency + K1 * (norm.flat + norm.slope * length))


def _block_bound(cursors: Cursors, c: int, block: int, weight: float, norm: Norm) -> float:
    frequency, length = block_bounds(cursors, c, block)
    return _score(weight, frequency, length, norm)


def _floor(best: Best) -> float:
    """A page that scores less cannot get in, not even by a tie."""
    return float(best.scores[-1] - 2 / _SCALE)


def _offer(best: Best, score: float, page_id: int, place: int) -> None:
    score = np.rint(score * _SCALE) / _SCALE
    at = len(best.scores)
    while at and (score > best.scores[at - 1] or (score == best.scores[at - 1] and page_id < best.ids[at - 1])):
        at -= 1
        if at + 1 < len(best.scores):
            best.scores[at + 1], best.ids[at + 1], best.places[at + 1] = best.scores[at], best.ids[at], best.places[at]
    if at < len(best.scores):
        best.scores[at], best.ids[at], best.places[at] = score, page_id, place


def _skip_blocks(cursors: Cursors, weight: float, needed: float, norm: Norm) -> None:
    """Move the first cursor past the blocks in which its term cannot score `needed`."""
    block = first = current_block(cursors, 0)
    while block < block_count(cursors, 0) and _block_bound(cursors, 0, block, weight, norm) < needed:
        block += 1
    if block != first:
        load(cursors, 0, block)


def _top_words(
    streams: Streams, pages: Pages, entries: Array, weights: Array, required: int, norm: Norm, base: int, best: Best
) -> None:
    """The first `required` terms must all be in a page. Give those, and then the others, the rarest first."""
    terms = len(entries)
    cursors = Cursors(np.empty((terms, CURSOR), np.int64), streams.postings, streams.positions)
    rest = np.zeros(terms + 1)  # the most that each term and those after it can add
    for c in range(terms - 1, -1, -1):
        start(cursors, c, entries[c])
        for block in range(block_count(cursors, c)):
            rest[c] = max(rest[c], _block_bound(cursors, c, block, weights[c], norm))
        rest[c] += rest[c + 1]
    leading, floor, checked = 1 if required else terms, _floor(best), -1
    while rest[0] >= floor:
        while rest[leading - 1] < floor:  # a page that has only the later terms cannot get in
            leading -= 1
        if leading == 1 and current_block(cursors, 0) != checked:
            _skip_blocks(cursors, weights[0], floor - rest[1], norm)
            checked = current_block(cursors, 0)
        page = END
        for c in range(leading):
            page = min(page, cursors.rows[c, PAGE])
        if page == END:
            break
        length, score, onward = wide(pages.lengths[page]), 0.0, 0
        for c in range(leading):
            if cursors.rows[c, PAGE] == page:
                score += _score(weights[c], count(cursors, c), length, norm)
                advance(cursors, c)
        for c in range(leading, terms):
            if score + rest[c] < floor:
                break
            if seek(cursors, c, page) == page:
                score += _score(weights[c], count(cursors, c), length, norm)
            elif c < required:
                onward = cursors.rows[c, PAGE]
                break
        if onward:
            seek(cursors, 0, onward)
        elif score >= floor and pages.live[page]:
            _offer(best, score, pages.ids[page], base | page)
            floor = _floor(best)


def _top_phrase(
    streams: Streams, pages: Pages, entries: Array, offsets: Array, weight: float, norm: Norm, base: int, best: Best
) -> None:
    order = np.argsort(entries[:, PAGES])
    offsets = offsets[order]
    cursors = Cursors(np.empty((len(entries), CURSOR), np.int64), streams.postings, streams.positions)
    for c in range(len(entries)):
        start(cursors, c, entries[order[c]])
    scratch, floor = np.empty(1 << 10, np.int64), _floor(best)
    while cursors.rows[0, PAGE] != END:
        page = cursors.rows[0, PAGE]
        length = wide(pages.lengths[page])
        # The phrase is no more frequent than any of its terms.
        if _score(weight, count(cursors, 0), length, norm) >= floor and pages.live[page]:
            if align(cursors) != page:
                continue
            fewest, most = END, 0
            for c in range(len(entries)):
                fewest, most = min(fewest, count(cursors, c)), max(most, count(cursors, c))
            if _score(weight, fewest, length, norm) >= floor:
                if 2 * most > len(scratch):
                    scratch = np.empty(2 * most, np.int64)
                frequency = count_in_a_row(cursors, offsets, scratch)
                if frequency > 0:
                    _offer(best, _score(weight, frequency, length, norm), pages.ids[page], base | page)
                    floor = _floor(best)
        advance(cursors, 0)


top_words = Kernel(_top_words)
top_phrase = Kernel(_top_phrase)
