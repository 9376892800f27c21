"""The pages that can be among the best, in one compiled pass. Positions are read only where they could matter.

It gives what `Scorer` gives when it scores every match, and is tested against that.
"""

import heapq
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.index.cursors import CURSOR, Cursors, count, read_positions, seek, start
from indexer.index.postings import Streams
from indexer.kernels import Kernel
from indexer.search.plan import ADJACENT_SHARE, DECIMALS, K1, WINDOW, saturated

_SLACK = 2 * 10.0**-DECIMALS  # scores this close may tie once they are rounded
_FIELD, _DISTANCE, _WEIGHT, _FLAT, _SLOPE = range(5)


class Matches(NamedTuple):
    """Each of the sorted `pages` scores (text + proximity) * (1 + lift) + link_weight * links."""

    pages: Array
    text: Array
    lifts: Array  # empty if no category is preferred
    most_lift: float
    links: Array
    most_links: float
    link_weight: float


class Pairs(NamedTuple):
    """Neighbours, once for each field that has both terms."""

    rows: Array  # field, distance, weight, and the flat part and slope of the length norm
    entries: Array  # two for each row
    lengths: Array


def _worth(pairs: Pairs, pair: int, page: int, adjacent: int, close: int) -> float:
    rows = pairs.rows
    norm = rows[pair, _FLAT] + rows[pair, _SLOPE] * pairs.lengths[int(rows[pair, _FIELD]), page]
    shares = ADJACENT_SHARE * saturated(adjacent / norm) + (1 - ADJACENT_SHARE) * saturated(close / norm)
    return float(rows[pair, _WEIGHT] * shares)


def _bound(pairs: Pairs, cursors: Cursors, page: int, bounds: Array) -> tuple[float, int]:
    """From counts alone: the most that each pair can add, their sum, and the room that one's positions need."""
    total, room = 0.0, 0
    for pair in range(len(bounds)):
        c, bounds[pair] = 2 * CURSOR * pair, 0.0
        if seek(cursors, c, page) == page and seek(cursors, c + CURSOR, page) == page:
            firsts, seconds = count(cursors, c), count(cursors, c + CURSOR)
            bounds[pair] = _worth(pairs, pair, page, min(firsts, seconds), firsts)
            total, room = total + bounds[pair], max(room, firsts + seconds)
    if room > 64 * len(cursors.positions):
        raise IndexError("a page has more positions than its file")
    return total, room


def _together(cursors: Cursors, c: int, distance: int, positions: Array) -> tuple[int, int]:
    """How many of the first term's occurrences have the second at that distance, and how many have it near."""
    split = read_positions(cursors, c, positions, 0, 0)
    end = read_positions(cursors, c + CURSOR, positions, split, 0)
    adjacent = close = 0
    near = exact = split
    for first in positions[:split]:
        while near < end and positions[near] <= first - WINDOW:
            near += 1
        if near < end and positions[near] < first + WINDOW:
            exact = max(exact, near)
            while exact < end and positions[exact] < first + distance:
                exact += 1
            adjacent += exact < end and positions[exact] == first + distance
            close += 1
    return adjacent, close


def _least_text(matches: Matches, floor: float, most: float) -> float:
    """A page whose words score less cannot reach the floor, whatever else it has."""
    return (floor - _SLACK - matches.link_weight * matches.most_links) / (1 + matches.most_lift) - most


def _contenders(streams: Streams, matches: Matches, pairs: Pairs, best: int, floor: float) -> tuple[Array, Array]:
    """Pages, among them the `best` of those that score `floor` or more, and their proximity scores."""
    cursors = Cursors(np.empty(CURSOR * len(pairs.entries), np.int64), streams.postings, streams.positions)
    most = 0.0
    for term in range(len(pairs.entries)):
        start(cursors, CURSOR * term, pairs.entries[term])
    for pair in range(len(pairs.rows)):
        most += pairs.rows[pair, _WEIGHT] * (K1 + 1)
    bounds, positions = np.empty(len(pairs.rows)), np.empty(1 << 10, np.int64)
    heap, pages, proximities = [floor] * best, [0][:0], [0.0][:0]  # numba takes a list's type from its items
    least = _least_text(matches, floor, most)
    for page in matches.pages:
        if matches.text[np.uint64(page)] < least:
            continue
        lift = 1 + (matches.lifts[page] if len(matches.lifts) else 0)
        standing = matches.link_weight * matches.links[page]
        needed = (heap[0] - _SLACK - standing) / lift - matches.text[page]
        if most < needed:
            continue
        rest, room = _bound(pairs, cursors, page, bounds)
        if room > len(positions):
            positions = np.empty(2 * room, np.int64)
        proximity = 0.0
        for pair in range(len(bounds)):
            if bounds[pair] and proximity + rest >= needed:
                adjacent, close = _together(cursors, 2 * CURSOR * pair, int(pairs.rows[pair, _DISTANCE]), positions)
                proximity, rest = proximity + _worth(pairs, pair, page, adjacent, close), rest - bounds[pair]
        if proximity >= needed:
            pages.append(page)
            proximities.append(proximity)
            heapq.heappushpop(heap, (matches.text[page] + proximity) * lift + standing)
            least = _least_text(matches, heap[0], most)
    return np.array(pages), np.array(proximities)


contenders = Kernel(_contenders)
