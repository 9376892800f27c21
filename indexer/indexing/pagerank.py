"""PageRank by power iteration."""

from collections.abc import Callable

import numpy as np

from indexer.arrayfile import Array

DAMPING = 0.85
TOLERANCE = 1e-10

Flow = Callable[[Array], Array]
"""Given every page's rank, how much reaches each page when each shares its own among its links."""


def flow_along(sources: Array, targets: Array, pages: int) -> Flow:
    degrees = np.maximum(np.bincount(sources, minlength=pages), 1)
    return lambda ranks: np.bincount(targets, (ranks / degrees)[sources], pages)


def pagerank(flow: Flow, start: Array) -> Array:
    """`start` is the last run's vector, with 0 for new pages. It only decides how soon the answer comes."""
    if not len(start):
        return start
    ranks: Array = np.where(start > 0, start, 1 / len(start))
    ranks /= ranks.sum()
    while True:
        arriving = DAMPING * flow(ranks)
        # What did not arrive, by damping or from dangling pages, is spread evenly.
        previous = ranks
        ranks = arriving + (1 - float(arriving.sum())) / len(ranks)
        if np.abs(ranks - previous).sum() < TOLERANCE:
            return ranks
