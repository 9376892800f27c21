"""Finding terms in a row with numba's cursors."""

import numpy as np

from indexer.arrayfile import Array
from indexer.index.cursors import CURSOR, END, PAGE, Cursors, count_range, read_positions, seek, start, state
from indexer.index.lexicon import DOC_FREQ
from indexer.index.postings import Streams
from indexer.kernels import Kernel, i64, unchecked

MARKS = 1 << 13  # few enough to stay in the nearest cache


def reach(cursors: Cursors, page: int) -> int:
    """Move the cursors after the first toward `page`. Returns it if all have it, else a later one that they may."""
    for c in range(CURSOR, len(cursors.rows), CURSOR):
        found = seek(cursors, c, page)
        if found != page:
            return found
    return page


@unchecked
def _common(values: Array, split: int, end: int) -> int:
    """Keep, at the front, the sorted values before `split` that are also among the sorted ones after it."""
    first, second, kept = np.uint64(0), np.uint64(split), np.uint64(0)
    while first < split and second < end:  # with no branches, which could not be predicted
        one, other = values[first], values[second]
        values[kept] = one
        kept += np.uint64(one == other)
        first += np.uint64(one <= other)
        second += np.uint64(one >= other)
    return i64(kept)


@unchecked
def _sift(values: Array, split: int, end: int, marks: Array, stamp: int) -> int:
    """Drop most values after `split` that are not among those before it, and return the new end.

    No step waits for the one before it, as each of a merge does. Stale marks only let more values through.
    """
    for at in range(split):
        marks[np.uint64(values[np.uint64(at)] & MARKS - 1)] = stamp
    kept = np.uint64(split)
    for at in range(split, end):
        value = values[kept] = values[np.uint64(at)]
        kept += np.uint64(marks[np.uint64(value & MARKS - 1)] == stamp)
    return i64(kept)


def count_in_a_row(cursors: Cursors, offsets: Array, scratch: Array, marks: Array, needed: int) -> int:
    """How often the terms stand at these offsets in the cursors' page, or 0 if less often than `needed`.

    `scratch` holds twice the greatest count, and `marks` is MARKS u16 of any content.
    """
    kept = read_positions(cursors, 0, scratch, 0, -offsets[0])
    for term in range(1, len(offsets)):
        end = read_positions(cursors, CURSOR * term, scratch, kept, -offsets[term])
        end = _sift(scratch, kept, end, marks, state(cursors, 0, PAGE) * len(offsets) + term & 0xFFFF)
        if end - kept < needed:
            return 0
        kept = _common(scratch, kept, end)
        if kept < needed:
            return 0
    return kept


def start_in_order(cursors: Cursors, entries: Array, order: Array) -> None:
    """Start a cursor for each entry, the shortest list first, and write down which is which."""
    for term in range(len(entries)):
        at = term
        while at and entries[order[at - 1], DOC_FREQ] > entries[term, DOC_FREQ]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = term
    for term in range(len(entries)):
        start(cursors, CURSOR * term, entries[order[term]])


def _in_a_row(streams: Streams, entries: Array, offsets: Array) -> tuple[Array, Array]:
    """The pages that have the terms at these offsets, and how often."""
    cursors = Cursors(np.empty(CURSOR * len(entries), np.int64), streams.postings, streams.positions)
    order = np.empty(len(entries), np.int64)
    start_in_order(cursors, entries, order)
    offsets, room = offsets[order], entries[order[0], DOC_FREQ]
    pages, counts, scratch = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(1 << 10, np.int64)
    filled = target = 0
    marks = np.empty(MARKS, np.uint16)
    while seek(cursors, 0, target) != END:
        page = state(cursors, 0, PAGE)
        target = reach(cursors, page)
        if target == page:
            greatest = count_range(cursors)[1]
            if 2 * greatest > len(scratch):
                scratch = np.empty(2 * greatest, np.int64)
            pages[filled], counts[filled] = page, count_in_a_row(cursors, offsets, scratch, marks, 1)
            filled += counts[filled] > 0
            target += 1
    return pages[:filled], counts[:filled]


in_a_row = Kernel(_in_a_row)
