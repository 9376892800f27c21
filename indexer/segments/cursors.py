"""Reading postings with numba: cursors that decode one block at a time, and the primitives built on them.

The primitives mean just what those of `postings` mean, and are tested against them.
"""

from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.kernels import Kernel, wide
from indexer.segments.lexicon import PAGES, POSITIONS, POSTINGS
from indexer.segments.postings import (
    BLOCK,
    BOUND_LIMIT,
    BOUNDS,
    CHUNK,
    LAST_PAGE,
    POSITIONS_WORD,
    POSTINGS_WORD,
    SKIP,
    WIDTH_BITS,
    Streams,
    pad,
)

END = 1 << 62  # the page of a cursor that has run out

# A cursor is a row of i64: these fields, then the pages of its block, then END.
(
    PAGE,  # the current one
    _AT,  # its place in the block
    _SIZE,  # of the block
    _BLOCK,  # the block's number
    _PAGES,  # of the whole list
    _POSTINGS,  # the list's first bit in each stream
    _POSITIONS,
    _COUNTS,  # the bit at which the block's counts start
    _COUNT_WIDTH,
    _SUMMED,  # postings whose counts are added up in _BEFORE; -1 until positions are first asked for
    _BEFORE,
    _RUN,  # the bit of the block's first chunk width
    _CHUNK,  # a chunk at or before the next one wanted, and its bit
    _CHUNK_BIT,
    _DECODED,
) = range(15)
CURSOR = _DECODED + BLOCK + 1


class Cursors(NamedTuple):
    rows: Array
    postings: Array
    positions: Array


def _get(words: Array, bit: int, width: int) -> int:
    word = np.uint64(bit >> 5)  # unsigned, or numba tests for an index from the end
    return (wide(words[word]) | wide(words[word + np.uint64(1)]) << 32) >> (bit & 31) & (1 << width) - 1


def block_count(cursors: Cursors, c: int) -> int:
    return (wide(cursors.rows[c, _PAGES]) + BLOCK - 1) // BLOCK


def _skip(cursors: Cursors, c: int, block: int, column: int) -> int:
    return wide(cursors.postings[(pad(cursors.rows[c, _POSTINGS]) >> 5) + SKIP * block + column])


def block_bounds(cursors: Cursors, c: int, block: int) -> tuple[int, int]:
    """No page of the block has a greater count or a lesser length."""
    bounds = _skip(cursors, c, block, BOUNDS) if cursors.rows[c, _PAGES] > BLOCK else BOUND_LIMIT
    return END if bounds & BOUND_LIMIT == BOUND_LIMIT else bounds & BOUND_LIMIT, bounds >> 16


def current_block(cursors: Cursors, c: int) -> int:
    return wide(cursors.rows[c, _BLOCK])


def load(cursors: Cursors, c: int, block: int) -> None:
    """Stand at the first page of a block."""
    row, words = cursors.rows[c], cursors.postings
    row[_BLOCK], row[_AT], row[_SUMMED] = block, 0, -1
    size = row[_SIZE] = max(0, min(BLOCK, row[_PAGES] - BLOCK * block))
    if size:
        bit, page = row[_POSTINGS], -1
        if row[_PAGES] > BLOCK:
            bit = pad(bit) + 32 * _skip(cursors, c, block, POSTINGS_WORD)
            page = _skip(cursors, c, block - 1, LAST_PAGE) if block else -1
        width, row[_COUNT_WIDTH] = _get(words, bit, WIDTH_BITS), _get(words, bit + WIDTH_BITS, WIDTH_BITS)
        bit += 2 * WIDTH_BITS
        for at in range(_DECODED, _DECODED + size):
            page += _get(words, bit, width) + 1
            row[np.uint64(at)] = page
            bit += width
        row[_COUNTS] = bit
    row[_DECODED + size] = END
    row[PAGE] = row[_DECODED]


def start(cursors: Cursors, c: int, entry: Array) -> None:
    row = cursors.rows[c]
    row[_PAGES], row[_POSTINGS], row[_POSITIONS] = entry[PAGES], entry[POSTINGS], entry[POSITIONS]
    load(cursors, c, 0)


def advance(cursors: Cursors, c: int) -> None:
    row = cursors.rows[c]
    row[_AT] += 1
    row[PAGE] = row[_DECODED + row[_AT]]
    if row[PAGE] == END:
        load(cursors, c, row[_BLOCK] + 1)


def seek(cursors: Cursors, c: int, target: int) -> int:
    """Move to the first page at or after `target`, and return it."""
    row = cursors.rows[c]
    if row[PAGE] >= target:
        return wide(row[PAGE])
    if row[_DECODED + row[_SIZE] - 1] < target:
        block, blocks = row[_BLOCK] + 1, block_count(cursors, c)
        while block < blocks and _skip(cursors, c, block, LAST_PAGE) < target:
            block += 1
        load(cursors, c, block)
    at = _DECODED + row[_AT]
    while row[np.uint64(at)] < target:
        at += 1
    row[_AT], row[PAGE] = at - _DECODED, row[at]
    return wide(row[at])


def _count_at(cursors: Cursors, c: int, at: int) -> int:
    width = cursors.rows[c, _COUNT_WIDTH]
    return _get(cursors.postings, cursors.rows[c, _COUNTS] + at * width, width) + 1


def count(cursors: Cursors, c: int) -> int:
    return _count_at(cursors, c, cursors.rows[c, _AT])


def _open_run(cursors: Cursors, c: int) -> None:
    row = cursors.rows[c]
    total = 0
    for at in range(row[_SIZE]):
        total += _count_at(cursors, c, at)
    row[_RUN] = row[_POSITIONS]
    if row[_PAGES] > BLOCK:
        row[_RUN] = pad(row[_POSITIONS]) + 32 * _skip(cursors, c, row[_BLOCK], POSITIONS_WORD)
    row[_SUMMED] = row[_BEFORE] = row[_CHUNK] = 0
    row[_CHUNK_BIT] = row[_RUN] + WIDTH_BITS * ((total + CHUNK - 1) // CHUNK)


def read_positions(cursors: Cursors, c: int, out: Array, filled: int, base: int) -> int:
    """Append `base` plus each position in the current page, once, and return how full `out` now is."""
    row, words = cursors.rows[c], cursors.positions
    if row[_SUMMED] < 0:
        _open_run(cursors, c)
    value = row[_BEFORE]
    for at in range(row[_SUMMED], row[_AT]):
        value += _count_at(cursors, c, at)
    row[_SUMMED], row[_BEFORE] = row[_AT], value
    stop = value + count(cursors, c)
    chunk, chunk_bit = row[_CHUNK], row[_CHUNK_BIT]
    while value < stop:
        width = _get(words, row[_RUN] + WIDTH_BITS * chunk, WIDTH_BITS)
        if value >= CHUNK * (chunk + 1):
            chunk, chunk_bit = chunk + 1, chunk_bit + CHUNK * width
            continue
        bit = chunk_bit + (value - CHUNK * chunk) * width
        for _ in range(value, min(stop, CHUNK * (chunk + 1))):
            base += _get(words, bit, width)
            out[np.uint64(filled)] = base
            filled += 1
            bit += width
        value = min(stop, CHUNK * (chunk + 1))
    row[_CHUNK], row[_CHUNK_BIT] = chunk, chunk_bit
    return filled


def align(cursors: Cursors) -> int:
    """Move every cursor to the first page that they all have, and return it."""
    page, c = wide(cursors.rows[0, PAGE]), 1
    while c < len(cursors.rows) and page != END:
        found = seek(cursors, c, page)
        page, c = (page, c + 1) if found == page else (seek(cursors, 0, found), 1)
    return page


def count_in_a_row(cursors: Cursors, offsets: Array, scratch: Array) -> int:
    """How often the aligned cursors' terms stand at these offsets. `scratch` holds twice the greatest count."""
    kept = read_positions(cursors, 0, scratch, 0, -offsets[0])
    for c in range(1, len(offsets)):
        starts = other = kept
        end, kept = read_positions(cursors, c, scratch, starts, -offsets[c]), 0
        for at in range(starts):
            while other < end and scratch[other] < scratch[at]:
                other += 1
            if other < end and scratch[other] == scratch[at]:
                scratch[kept] = scratch[at]
                kept += 1
        if not kept:
            break
    return kept


def _in_a_row(streams: Streams, entries: Array, offsets: Array) -> tuple[Array, Array]:
    """The pages that have the terms at these offsets, and how often."""
    order = np.argsort(entries[:, PAGES])
    offsets = offsets[order]
    cursors = Cursors(np.empty((len(entries), CURSOR), np.int64), streams.postings, streams.positions)
    for c in range(len(entries)):
        start(cursors, c, entries[order[c]])
    pages, counts = np.empty(entries[order[0], PAGES], np.int64), np.empty(entries[order[0], PAGES], np.int64)
    scratch, filled = np.empty(1 << 10, np.int64), 0
    while align(cursors) != END:
        for c in range(len(entries)):
            if 2 * count(cursors, c) > len(scratch):
                scratch = np.empty(2 * count(cursors, c), np.int64)
        pages[filled], counts[filled] = cursors.rows[0, PAGE], count_in_a_row(cursors, offsets, scratch)
        filled += counts[filled] > 0
        advance(cursors, 0)
    return pages[:filled], counts[:filled]


def _decode(streams: Streams, entries: Array) -> tuple[Array, Array]:
    cursors = Cursors(np.empty((1, CURSOR), np.int64), streams.postings, streams.positions)
    pages, counts = np.empty(entries[:, PAGES].sum(), np.int64), np.empty(entries[:, PAGES].sum(), np.int64)
    row = cursors.rows[0]
    filled = 0
    for entry in entries:
        start(cursors, 0, entry)
        while row[_SIZE]:
            for at in range(row[_SIZE]):
                pages[filled + at], counts[filled + at] = row[_DECODED + at], _count_at(cursors, 0, at)
            filled += row[_SIZE]
            load(cursors, 0, row[_BLOCK] + 1)
    return pages, counts


def _occurrences(streams: Streams, entries: Array, wanted: Array) -> Array:
    cursors = Cursors(np.empty((1, CURSOR), np.int64), streams.postings, streams.positions)
    row = cursors.rows[0]
    found = np.empty(1 << 12, np.int64)
    filled = 0
    for entry in entries:
        start(cursors, 0, entry)
        while row[_SIZE]:
            needed = filled
            for at in range(row[_SIZE]):
                if wanted[row[_DECODED + at]]:
                    needed += _count_at(cursors, 0, at)
            if needed > len(found):
                found = np.concatenate((found[:filled], np.empty(needed, np.int64)))
            for at in range(row[_SIZE] if needed > filled else 0):
                if wanted[row[_DECODED + at]]:
                    row[_AT] = at
                    filled = read_positions(cursors, 0, found, filled, row[_DECODED + at] << 32)
            load(cursors, 0, row[_BLOCK] + 1)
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
in_a_row = Kernel(_in_a_row)
occurrences = Kernel(_occurrences)
followed = Kernel(_followed)
