"""One commit of one index, or one edition of several shards, ready for queries."""

from collections.abc import Sequence
from functools import cached_property

from indexer.index.snapshot import Snapshot
from indexer.search.plan import Plan
from indexer.search.searchable import MultiSearcher, Ranked, merged
from indexer.search.segment_cache import SegmentCache
from indexer.search.segment_searcher import SegmentSearcher
from indexer.search.shortcut import Shortcut


class _Segments(MultiSearcher):
    sources: Sequence[SegmentSearcher]

    def rank(self, plan: Plan, best: int, count: bool) -> Ranked:
        """In turn, so that each segment need only beat the hits of those before it."""
        each: list[Ranked] = []
        scores: list[float] = []
        for source in self.sources:
            each.append(source.rank(plan, best, count, scores[-1] if 0 < best == len(scores) else 0.0))
            scores = sorted([*scores, *(hit.score for hit in each[-1].best)], reverse=True)[:best]
        return merged(each, best)


class MultiReader:
    def __init__(self, snapshots: Sequence[Snapshot], compiled: bool) -> None:
        self.snapshot = max(snapshots, key=lambda each: each.manifest.pages)  # they all cut words alike
        self.analyzer = self.snapshot.analyzer
        self.version = " ".join(each.manifest.state for each in snapshots)
        self._tables = [SegmentCache(reader) for each in snapshots for reader in each.readers]
        self.segments = [tables.reader.segment for tables in self._tables]
        if compiled:  # the kernels read past the checks that numpy's path makes piece by piece
            self.verify()

    def verify(self) -> None:
        self.analyzer.file.verify_all()
        for segment in self.segments:
            segment.verify()

    def source(self) -> MultiSearcher:
        """For one query."""
        ranked: dict[int, tuple[SegmentCache, int]] = {}
        return _Segments([SegmentSearcher(tables, self.analyzer, self.version, ranked) for tables in self._tables])

    @cached_property
    def shortcut(self) -> Shortcut:
        return Shortcut(self._tables, self.source().totals())
