"""One commit of one index, or one edition of several shards, ready for queries."""

from collections.abc import Sequence
from functools import cached_property

from indexer.search.segment_source import SegmentSource
from indexer.search.shortcut import Shortcut
from indexer.search.sources import Group
from indexer.search.tables import Tables
from indexer.segments.snapshot import Snapshot


class View:
    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self.snapshot = max(snapshots, key=lambda each: each.manifest.pages)  # they all cut words alike
        self.analysis = self.snapshot.analysis
        self._version = " ".join(each.manifest.state for each in snapshots)
        self._tables = [Tables(part) for each in snapshots for part in each.parts]
        self.segments = [tables.part.segment for tables in self._tables]
        for segment in self.segments:
            if segment.compiled:  # the kernels read past the checks that numpy's path makes piece by piece
                segment.verify()

    def source(self) -> Group:
        """For one query."""
        return Group([SegmentSource(tables, self.analysis, self._version) for tables in self._tables])

    @cached_property
    def shortcut(self) -> Shortcut:
        return Shortcut(self._tables, self.source().totals())
