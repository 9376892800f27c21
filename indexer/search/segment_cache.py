"""What is worked out from one commit's segment on first use, and kept for later queries."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.index.columns import LENGTHS
from indexer.index.snapshot import SegmentReader
from indexer.suggest.vocabulary import Spellings

_LINK_DECIMALS = 6  # far above PageRank's tolerance, so that equal pages tie however the iteration began


class Links(NamedTuple):
    values: Array
    most: float


class SegmentCache:
    def __init__(self, reader: SegmentReader) -> None:
        self.reader = reader
        self.spellings = Spellings(reader)
        self.norms: tuple[str, Array] = "", np.zeros(0)  # for cosine: the collection's version, and each page's
        self.live_counts: dict[bytes, int] = {}  # of long lists, in a segment with deletions
        self._links = -1, Links(np.zeros(0), 0.0)

    @cached_property
    def lengths(self) -> Array:
        """A row for each field."""
        return np.array([self.reader.segment.columns[name] for name in LENGTHS], np.int32)

    @cached_property
    def sizes(self) -> tuple[int, tuple[int, ...]]:
        """The number of live pages, and of their words in each field."""
        words = self.lengths.sum(axis=1) - self.lengths[:, np.flatnonzero(~self.reader.live)].sum(axis=1)
        return int(np.count_nonzero(self.reader.live)), tuple(words.tolist())

    @cached_property
    def by_id(self) -> Array:
        return np.argsort(self.reader.segment.ids)

    def links(self, pages: int) -> Links:
        """ln(1 + PageRank as a multiple of the mean), in a collection of so many pages."""
        known = self._links
        if known[0] != pages:
            values = np.log1p(pages * self.reader.pagerank).round(_LINK_DECIMALS)
            known = self._links = pages, Links(values, float(values.max(initial=0)))
        return known[1]
