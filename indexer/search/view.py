"""One commit of one index, ready for queries."""

from functools import cached_property
from pathlib import Path

from indexer.search.segment_source import SegmentSource
from indexer.search.shortcut import Shortcut
from indexer.search.sources import Group
from indexer.search.tables import Tables
from indexer.segments.snapshot import Snapshot, distrusting, open_snapshot


class View:
    def __init__(self, folder: Path, *, compiled: bool, earlier: "View | None" = None) -> None:
        known = [part.segment for part in earlier.snapshot.parts] if earlier else []
        with distrusting():
            self.snapshot: Snapshot = open_snapshot(folder, compiled=compiled, known=known)
        if compiled:  # the kernels read past the checks that numpy's path makes piece by piece
            for part in self.snapshot.parts:
                part.segment.verify()
        self._tables = [Tables(part) for part in self.snapshot.parts]

    def source(self) -> Group:
        """For one query."""
        analysis, version = self.snapshot.analysis, self.snapshot.manifest.state
        return Group([SegmentSource(tables, analysis, version) for tables in self._tables])

    @cached_property
    def shortcut(self) -> Shortcut:
        return Shortcut(self._tables, self.source().totals())
