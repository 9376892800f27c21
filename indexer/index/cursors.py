"""Reading postings with numba: cursors that decode no more than they pass, and the primitives built on them.

The primitives mean just what those of `postings` mean, and are tested against them. No offset from
disk is trusted: `load` proves a whole block's extent, and the loops within it then go unchecked.
"""

from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.index.lexicon import DOC_FREQ, POSITIONS, POSTINGS
from indexer.index.postings import (
    BLOCK,
    BOUND_LIMIT,
    BOUNDS,
    CHUNK,
    LAST_PAGE,
    POSITIONS_WORD,
    POSTINGS_WORD,
    SKIP,
    WIDTH_BITS,
    DocSet,
    Streams,
    pad,
)
from indexer.kernels import Kernel, i64, unchecked

END = 1 << 62  # the page of a cursor that has run out
_NARROW = 8

# A cursor is CURSOR i64 in `rows`, and goes by the index of the first.
(
    PAGE,  # the current one
    _AT,  # its place in the block
    _SIZE,  # of the block
    _BLOCK,
    _LAST,  # no page of the block is greater
    _PAGES,  # of the whole list
    _POSTINGS,  # the list's first bit in each stream
    _POSITIONS,
    _GAPS,  # the bit at which the block's gaps start
    _GAP_WIDTH,
    _COUNTS,
    _COUNT_WIDTH,
    _SUMMED,  # postings whose counts are added up in _BEFORE; -1 until positions are first asked for
    _BEFORE,
    _RUN,  # the bit of the block's first chunk width
    _CHUNK,  # a chunk at or before the next one wanted, and its bit
    _CHUNK_BIT,
    CURSOR,
) = range(18)


class Cursors(NamedTuple):
    rows: Array
    postings: Array
    positions: Array


def _require(words: Array, bit: int, bits: int) -> None:
    if bit < 0 or bit >= END or (bit + bits >> 5) + 1 >= len(words):
        raise IndexError("a list runs past the end of its file")


@unchecked
def _peek(words: Array, bit: int, width: int) -> int:
    word = np.uint64(bit) >> np.uint64(5)  # unsigned, or numba tests for an index from the end
    return (i64(words[word]) | i64(words[word + np.uint64(1)]) << 32) >> (bit & 31) & (1 << width) - 1


def _sum_of_four(words: Array, bit: int, width: int) -> int:
    """Of values up to _NARROW bits wide, added two lanes at a time."""
    four, lanes = _peek(words, bit, 4 * width), ((1 << width) - 1) * (1 + (1 << 2 * width))
    two = (four & lanes) + (four >> width & lanes)
    return (two & (1 << 2 * width) - 1) + (two >> 2 * width)


def _get(words: Array, bit: int, width: int) -> int:
    _require(words, bit, 0)
    return _peek(words, bit, width)


@unchecked
def state(cursors: Cursors, c: int, field: int) -> int:
    return i64(cursors.rows[np.uint64(c + field)])


@unchecked
def _set(cursors: Cursors, c: int, field: int, value: int) -> None:
    cursors.rows[np.uint64(c + field)] = value


def block_count(cursors: Cursors, c: int) -> int:
    return (state(cursors, c, _PAGES) + BLOCK - 1) // BLOCK


def _skip(cursors: Cursors, c: int, block: int, column: int) -> int:
    return i64(cursors.postings[np.uint64((pad(state(cursors, c, _POSTINGS)) >> 5) + SKIP * block + column)])


def block_bounds(cursors: Cursors, c: int, block: int) -> tuple[int, int]:
    """No page of the block has a greater count or a lesser length."""
    bounds = _skip(cursors, c, block, BOUNDS) if state(cursors, c, _PAGES) > BLOCK else BOUND_LIMIT
    return END if bounds & BOUND_LIMIT == BOUND_LIMIT else bounds & BOUND_LIMIT, bounds >> 16


def load(cursors: Cursors, c: int, block: int) -> None:
    """Stand at the first page of a block."""
    words, size = cursors.postings, max(0, min(BLOCK, state(cursors, c, _PAGES) - BLOCK * block))
    page = last = END
    if size:
        bit, page = state(cursors, c, _POSTINGS), -1
        if state(cursors, c, _PAGES) > BLOCK:
            bit = pad(bit) + 32 * _skip(cursors, c, block, POSTINGS_WORD)
            page = _skip(cursors, c, block - 1, LAST_PAGE) if block else -1
            last = _skip(cursors, c, block, LAST_PAGE)
        count_width, gap_width = divmod(_get(words, bit, 2 * WIDTH_BITS), 1 << WIDTH_BITS)
        bit += 2 * WIDTH_BITS
        _require(words, bit, size * (gap_width + count_width))
        page += _peek(words, bit, gap_width) + 1
        _set(cursors, c, _GAPS, bit)
        _set(cursors, c, _GAP_WIDTH, gap_width)
        _set(cursors, c, _COUNTS, bit + size * gap_width)
        _set(cursors, c, _COUNT_WIDTH, count_width)
    _set(cursors, c, PAGE, page)
    _set(cursors, c, _AT, 0)
    _set(cursors, c, _SIZE, size)
    _set(cursors, c, _BLOCK, block)
    _set(cursors, c, _LAST, last)
    _set(cursors, c, _SUMMED, -1)


def start(cursors: Cursors, c: int, entry: Array) -> None:
    _set(cursors, c, _PAGES, entry[DOC_FREQ])
    _set(cursors, c, _POSTINGS, entry[POSTINGS])
    _set(cursors, c, _POSITIONS, entry[POSITIONS])
    load(cursors, c, 0)


def _block_from(cursors: Cursors, c: int, target: int) -> int:
    """The first block after the current one that reaches `target`, or one past the last."""
    block = state(cursors, c, _BLOCK) + 1
    while block < block_count(cursors, c) and _skip(cursors, c, block, LAST_PAGE) < target:
        block += 1
    return block


def seek(cursors: Cursors, c: int, target: int) -> int:
    """Move to the first page at or after `target`, and return it."""
    while state(cursors, c, PAGE) < target:
        block = state(cursors, c, _BLOCK) + 1
        if state(cursors, c, _LAST) < target:
            block = _block_from(cursors, c, target)
        else:
            page, at, width = state(cursors, c, PAGE), state(cursors, c, _AT), state(cursors, c, _GAP_WIDTH)
            bit, final = state(cursors, c, _GAPS) + at * width, state(cursors, c, _SIZE) - 1
            while width <= _NARROW and at + 4 <= final:
                further = page + 4 + _sum_of_four(cursors.postings, bit + width, width)
                if further > target:
                    break
                page, at, bit = further, at + 4, bit + 4 * width
            while page < target and at < final:
                at, bit = at + 1, bit + width
                page += _peek(cursors.postings, bit, width) + 1
            if page >= target:
                _set(cursors, c, PAGE, page)
                _set(cursors, c, _AT, at)
                break
        load(cursors, c, block)
    return state(cursors, c, PAGE)


def count(cursors: Cursors, c: int) -> int:
    """In the current page, which must not be END."""
    width = state(cursors, c, _COUNT_WIDTH)
    return _peek(cursors.postings, state(cursors, c, _COUNTS) + state(cursors, c, _AT) * width, width) + 1


@unchecked
def read_block(cursors: Cursors, c: int, pages: Array, counts: Array, filled: int) -> int:
    """Append the block at whose first page the cursor stands, and return how full the arrays now are."""
    size, page = state(cursors, c, _SIZE), state(cursors, c, PAGE)
    if filled + size > min(len(pages), len(counts)):
        raise IndexError("a list is longer than its entry says")
    gaps, gap_width = state(cursors, c, _GAPS), state(cursors, c, _GAP_WIDTH)
    bit, width = state(cursors, c, _COUNTS), state(cursors, c, _COUNT_WIDTH)
    for at in range(filled, filled + size):
        pages[np.uint64(at)], counts[np.uint64(at)] = page, _peek(cursors.postings, bit, width) + 1
        gaps, bit = gaps + gap_width, bit + width
        page += _peek(cursors.postings, gaps, gap_width) + 1
    return filled + size


def _counts_between(cursors: Cursors, c: int, first: int, stop: int) -> int:
    width, total = state(cursors, c, _COUNT_WIDTH), stop - first
    bit = state(cursors, c, _COUNTS) + first * width
    end = bit + (stop - first) * width
    while 0 < width <= _NARROW and bit + 4 * width <= end:
        total += _sum_of_four(cursors.postings, bit, width)
        bit += 4 * width
    while bit < end:
        total += _peek(cursors.postings, bit, width)
        bit += width
    return total


def _open_run(cursors: Cursors, c: int) -> None:
    run = state(cursors, c, _POSITIONS)
    if state(cursors, c, _PAGES) > BLOCK:
        run = pad(run) + 32 * _skip(cursors, c, state(cursors, c, _BLOCK), POSITIONS_WORD)
    at = state(cursors, c, _AT)
    before = _counts_between(cursors, c, 0, at)
    chunks = (before + _counts_between(cursors, c, at, state(cursors, c, _SIZE)) + CHUNK - 1) // CHUNK
    _require(cursors.positions, run, WIDTH_BITS * chunks)
    _set(cursors, c, _RUN, run)
    _set(cursors, c, _SUMMED, at)
    _set(cursors, c, _BEFORE, before)
    _set(cursors, c, _CHUNK, 0)
    _set(cursors, c, _CHUNK_BIT, run + WIDTH_BITS * chunks)


@unchecked
def read_positions(cursors: Cursors, c: int, out: Array, filled: int, base: int) -> int:
    """Append `base` plus each position in the current page, once, and return how full `out` now is."""
    if state(cursors, c, _SUMMED) < 0:
        _open_run(cursors, c)
    words, at = cursors.positions, state(cursors, c, _AT)
    value = state(cursors, c, _BEFORE) + _counts_between(cursors, c, state(cursors, c, _SUMMED), at)
    stop = value + count(cursors, c)
    if filled + stop - value > len(out):
        raise IndexError("a page has more positions than were expected")
    chunk, chunk_bit = state(cursors, c, _CHUNK), state(cursors, c, _CHUNK_BIT)
    while value < stop:
        width = _peek(words, state(cursors, c, _RUN) + WIDTH_BITS * chunk, WIDTH_BITS)
        size = min(stop, CHUNK * (chunk + 1)) - value
        if size <= 0:
            chunk, chunk_bit = chunk + 1, chunk_bit + CHUNK * width
            continue
        bit = chunk_bit + (value - CHUNK * chunk) * width
        _require(words, bit, size * width)
        for place in range(filled, filled + size):
            base += _peek(words, bit, width)
            out[np.uint64(place)] = base
            bit += width
        value, filled = value + size, filled + size
    _set(cursors, c, _SUMMED, at + 1)
    _set(cursors, c, _BEFORE, stop)
    _set(cursors, c, _CHUNK, chunk)
    _set(cursors, c, _CHUNK_BIT, chunk_bit)
    return filled


def count_range(cursors: Cursors) -> tuple[int, int]:
    """The least and greatest count in the cursors' page."""
    least, greatest = END, 0
    for c in range(0, len(cursors.rows), CURSOR):
        least, greatest = min(least, count(cursors, c)), max(greatest, count(cursors, c))
    if greatest > 32 * len(cursors.positions):
        raise IndexError("a page has more positions than its file")
    return least, greatest


def _decode(streams: Streams, entries: Array) -> tuple[Array, Array]:
    cursors = Cursors(np.empty(CURSOR, np.int64), streams.postings, streams.positions)
    room = filled = 0
    for entry in entries:
        room += entry[DOC_FREQ]
    pages, counts = np.empty(room, np.int64), np.empty(room, np.int64)
    for entry in entries:
        start(cursors, 0, entry)
        for block in range(block_count(cursors, 0)):
            filled = read_block(cursors, 0, pages, counts, filled)
            load(cursors, 0, block + 1)
    return pages, counts


def _occurrences(streams: Streams, entries: Array, wanted: DocSet) -> Array:
    cursors = Cursors(np.empty(CURSOR, np.int64), streams.postings, streams.positions)
    pages, counts, found = np.empty(BLOCK, np.int64), np.empty(BLOCK, np.int64), np.empty(1 << 10, np.int64)
    filled = 0
    for entry in entries:
        start(cursors, 0, entry)
        while state(cursors, 0, PAGE) != END:
            for at in range(read_block(cursors, 0, pages, counts, 0)):
                if wanted.mask[np.uint64(pages[at])]:
                    _set(cursors, 0, _AT, at)
                    if filled + counts[at] > len(found):
                        found = np.concatenate((found[:filled], np.empty(filled + count_range(cursors)[1], np.int64)))
                    filled = read_positions(cursors, 0, found, filled, pages[at] << 32)
            last = state(cursors, 0, _LAST)
            onward = len(wanted.pages) if last == END else np.searchsorted(wanted.pages, last + 1)
            if onward == len(wanted.pages):
                break
            load(cursors, 0, _block_from(cursors, 0, wanted.pages[onward]))
    return found[:filled]


def _followed(first: Array, second: Array, least: int, most: int) -> Array:
    near = np.zeros(len(first), np.bool_)
    other = 0
    for at in range(len(first)):
        while other < len(second) and second[other] < first[at] + least:
            other += 1
        near[at] = other < len(second) and second[other] <= first[at] + most
    return near


decode = Kernel(_decode)
occurrences = Kernel(_occurrences)
followed = Kernel(_followed)
