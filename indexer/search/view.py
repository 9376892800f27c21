"""A commit as one audience sees it. Pages that are not for them, or have expired, count as deleted.

So nothing that is worked out from a view can tell of them: no hit, total, facet, statistic, offer or completion.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from indexer.access import Restriction, rule_of
from indexer.analysis.analyzer import Analyzer
from indexer.analysis.urls import host_of, page_id
from indexer.arrayfile import Array
from indexer.index.manifest import Manifest
from indexer.index.segment import Segment
from indexer.search.plan import CollectionStatistics
from indexer.search.searchable import summed_statistics
from indexer.search.segment_cache import SegmentCache
from indexer.search.segment_searcher import SegmentSearcher

# Each doc's rule, under the latest prefixes. It takes every URL, and a segment outlasts many commits.
_rules: WeakKeyDictionary[Segment, tuple[tuple[str, ...], Array]] = WeakKeyDictionary()


class CopySegment(NamedTuple):
    allowed: SegmentCache  # whose live docs are those that the audience may see
    shown: Array  # a mask of those that stand in for an original which it may not


class View:
    def __init__(
        self,
        caches: Sequence[SegmentCache],
        copies: Sequence[SegmentCache],
        manifests: Sequence[Manifest],
        analyzer: Analyzer,
        restriction: Restriction | None,
        now: float,
    ) -> None:
        self._manifests, self._analyzer, self._restriction, self._now = manifests, analyzer, restriction, now
        self.valid_until = math.inf  # when the next page expires
        self.caches = [cache.restricted(self._visible(cache)) for cache in caches]
        allowed = [cache.restricted(self._visible(cache)) for cache in copies]
        self.copies = list(map(CopySegment, allowed, self._stand_ins(allowed)))
        self.stand_ins = [each.allowed.restricted(each.shown) for each in self.copies if each.shown.any()]

    @cached_property
    def statistics(self) -> CollectionStatistics:
        manifests, restriction = self._manifests, self._restriction
        each = [SegmentSearcher(cache, self._analyzer).statistics() for cache in self.caches + self.stand_ins]
        version = " ".join(f"{each.state}/{each.generation}" for each in manifests)
        if restriction:
            version += f" {restriction.digest}/{''.join(map(str, map(int, restriction.hidden)))}"
        return summed_statistics(each)._replace(
            version=f"{version} {self.valid_until}",
            meaning=any(each.embeddings for each in manifests),
            has_copies=bool(self.copies),
            # Until the next index run, a page's anchor field may have the link text of one that is now restricted.
            hides_anchors=bool(restriction and any(each.access != restriction.digest for each in manifests)),
        )

    def _visible(self, cache: SegmentCache) -> Array:
        segment, visible = cache.segment, cache.segment_reader.live
        if (expires := segment.columns.expires) is not None:
            expired = (expires > 0) & (expires <= self._now)
            self.valid_until = min([self.valid_until, *expires[expires > self._now].tolist()])
            visible = visible & ~expired
        if restriction := self._restriction:
            known = _rules.get(segment)
            if not known or known[0] != restriction.prefixes:
                rules = [rule_of(restriction.prefixes, url) for url in segment.stored.urls(range(segment.size))]
                known = _rules[segment] = restriction.prefixes, np.array(rules, np.int32)
            visible = visible & ~np.array([*restriction.hidden, False])[known[1]]
        return visible

    def _stand_ins(self, allowed: Sequence[SegmentCache]) -> list[Array]:
        """For each original that is hidden, its copy with the shortest URL on each host, which one shard holds."""
        masks = [np.zeros(cache.segment.size, bool) for cache in allowed]
        if not (restriction := self._restriction):
            return masks
        chosen: dict[tuple[str, str], tuple[int, int, int, int]] = {}
        for number, cache in enumerate(allowed):
            originals = cache.segment_reader.original_urls()
            for doc in np.flatnonzero(cache.segment_reader.live).tolist():
                if (*restriction.hidden, False)[rule_of(restriction.prefixes, originals[doc])]:
                    url = cache.segment.stored.url(doc)
                    key, copy = (originals[doc], host_of(url)), (len(url), page_id(url), number, doc)
                    chosen[key] = min(copy, chosen.get(key, copy))
        for _, _, number, doc in chosen.values():
            masks[number][doc] = True
        return masks
