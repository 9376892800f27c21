"""Where the query's terms are in some docs of a segment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.index.stored import OTHER_BASE

_POSITION = (1 << 32) - 1


class Matches(NamedTuple):
    """Doc by doc, in order of position. Positions in the other text count from OTHER_BASE."""

    bounds: Array  # each doc's first match, and then the end
    positions: Array
    highlights: Array  # for each match, its index among the plan's highlights
    widths: Array  # of each highlight, in positions
    weights: Array

    @classmethod
    def of(
        cls, terms: Sequence[tuple[int, float]], body: Sequence[Array], other: Sequence[Array], docs: Array
    ) -> "Matches":
        """`terms` has the width and weight of each thing to highlight.

        `body` and `other` have each one's occurrences in that field, as `doc << 32 | position`; `other` may be empty.
        """
        found = [np.zeros(0, np.int64), *body, *[each + OTHER_BASE for each in other]]
        joined = np.concatenate(found)
        order = joined.argsort(kind="stable")
        joined = joined[order]
        return cls(
            np.array([*joined.searchsorted(docs << 32).tolist(), len(order)]),
            joined & _POSITION,
            np.array([0, *range(len(body)), *range(len(other))]).repeat(list(map(len, found)))[order],
            np.array([width for width, _ in terms], np.int64),
            np.array([weight + 0.01 for _, weight in terms]),
        )


def bisect(values: Array, low: int, high: int, step: int, target: int) -> int:
    """The first of `low`, `low + step` and so on whose value is at least `target`, or the first not below `high`."""
    count = (high - low + step - 1) // step
    while count:
        half = count // 2
        if values[low + half * step] < target:
            low, count = low + (half + 1) * step, count - half - 1
        else:
            count = half
    return low
