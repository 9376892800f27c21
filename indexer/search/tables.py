"""What is worked out from one commit's segment on first use, and kept for later queries."""

from functools import cached_property

import numpy as np

from indexer.arrayfile import Array
from indexer.search.vocabulary import Spellings
from indexer.segments.columns import LENGTHS
from indexer.segments.snapshot import Part

_LINK_DECIMALS = 6  # far above PageRank's tolerance, so that equal pages tie however the iteration began


class Tables:
    def __init__(self, part: Part) -> None:
        self.part = part
        self.spellings = Spellings(part)
        self.norms: tuple[str, Array] = "", np.zeros(0)  # for cosine: the collection's version, and each page's
        self.live_counts: dict[bytes, int] = {}  # of long lists, in a segment with deletions
        self._links: tuple[int, Array] = -1, np.zeros(0)

    @cached_property
    def lengths(self) -> Array:
        """A row for each field."""
        return np.array([self.part.segment.columns[name] for name in LENGTHS], np.int32)

    @cached_property
    def sizes(self) -> tuple[int, tuple[int, ...]]:
        """The number of live pages, and of their words in each field."""
        return int(self.part.live.sum()), tuple(self.lengths.sum(axis=1, where=self.part.live).tolist())

    @cached_property
    def by_id(self) -> Array:
        return np.argsort(self.part.segment.ids)

    def links(self, pages: int) -> Array:
        """ln(1 + PageRank as a multiple of the mean), in a collection of so many pages."""
        known = self._links
        if known[0] != pages:
            known = self._links = pages, np.log1p(pages * self.part.pagerank).round(_LINK_DECIMALS)
        return known[1]
