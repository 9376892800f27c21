"""The segments of one commit, or of one generation of several shards, ready for queries."""

from collections.abc import Sequence
from functools import cached_property

from indexer import kernels
from indexer.checkpoint import checkpoint
from indexer.index.snapshot import Snapshot
from indexer.search.plan import CollectionStatistics, Plan
from indexer.search.pruned import PrunedScorer, can_prune
from indexer.search.searchable import MultiSearcher, TopDocs, merged, summed_statistics
from indexer.search.segment_cache import SegmentCache
from indexer.search.segment_searcher import SegmentSearcher


class MultiReader:
    def __init__(self, snapshots: Sequence[Snapshot], compiled: bool) -> None:
        self.manifest = snapshots[0].manifest
        self.analyzer = max(snapshots, key=lambda each: each.manifest.pages).analyzer  # the same in all that have pages
        self.compiled, self.model = compiled, snapshots[0].model
        self.version = " ".join(f"{each.manifest.state}/{each.manifest.generation}" for each in snapshots)
        self.caches = [SegmentCache(reader, self.model) for each in snapshots for reader in each.readers]
        self.segments = [cache.segment for cache in self.caches]
        if compiled:  # the kernels do not verify what they read, as the numpy path does
            self.verify()

    @cached_property
    def statistics(self) -> CollectionStatistics:
        each = [SegmentSearcher(cache, self.analyzer).statistics() for cache in self.caches]
        return summed_statistics(each)._replace(version=self.version, meaning=bool(self.manifest.embeddings))

    def verify(self) -> None:
        self.analyzer.file.verify_all()
        for segment in self.segments:
            segment.verify()
        for each in filter(None, [self.model, *(cache.segment_reader.vectors for cache in self.caches)]):
            if not each.file.verified:
                each.file.verify_all()
                each.file.release()


class IndexSearcher(MultiSearcher):
    """For one query."""

    searchables: Sequence[SegmentSearcher]

    def __init__(self, reader: MultiReader) -> None:
        self._reader = reader
        self.searchables = [SegmentSearcher(cache, reader.analyzer) for cache in reader.caches]

    def statistics(self) -> CollectionStatistics:
        return self._reader.statistics

    def search(self, plan: Plan, k: int, count: bool) -> TopDocs:
        """Segment by segment, so that each need only beat the hits of those before it."""
        pruned = PrunedScorer(plan) if self._reader.compiled and kernels.ready() and can_prune(plan) else None
        found: list[TopDocs] = []
        scores = [0.0]  # ascending: a spare, then the best k so far, so that scores[1] is the k-th best
        for searcher in self.searchables:
            if found:
                checkpoint()
                scores = sorted([*scores, *[hit.score for hit in found[-1].hits]])[-k - 1 :]
            found.append(searcher.search(plan, k, count, pruned, scores[1] if len(scores) > k > 0 else 0.0))
        return merged(found, k)
