"""The next commit, while it is being put together."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from indexer.analysis.analysis import Analysis
from indexer.arrayfile import Array, ArrayWriter, Seal
from indexer.index.columns import LENGTHS
from indexer.index.manifest import Manifest, durable, new_name
from indexer.index.segment import Segment
from indexer.index.snapshot import Part, Snapshot, state_arrays
from indexer.index.writer import SegmentWriter, writing_segment
from indexer.indexing.batches import Batch, fill
from indexer.indexing.graph import locate
from indexer.indexing.merging import merge
from indexer.progress import Progress


class Draft:
    def __init__(self, index: Path, base: Snapshot | None, generation: int, analysis: Analysis) -> None:
        self._index = index
        self._base = base.manifest if base else None
        self._generation = generation
        self._seals: dict[str, Seal] = dict(base.manifest.files) if base else {}
        self.analysis = analysis
        self.parts = base.parts if base else []

    def column(self, name: str) -> Array:
        """Of the live pages."""
        return np.concatenate([np.zeros(0, np.int64), *(part.segment.columns[name][part.live] for part in self.parts)])

    def pageranks(self, ids: Array) -> Array:
        """The last commit's rank for each of the sorted ids, or 0."""
        ranks = np.zeros(len(ids) + 1)
        for part in self.parts:
            ranks[locate(ids, part.segment.ids[part.live])] = part.pagerank[part.live]
        return ranks[:-1]

    def delete(self, ids: Array) -> None:
        ids = np.sort(ids)
        parts = [Part(part.segment, part.live & (locate(ids, part.segment.ids) < 0)) for part in self.parts]
        self.parts = [part for part in parts if part.live.any()]

    def append(self, batches: Iterator[Batch]) -> None:
        batch = next(batches, None)
        while batch:
            with writing_segment(self._index, new_name(self._generation)) as writer:
                batch = fill(writer, batch, batches, self.analysis, self._index)
            self._adopt(writer)

    def merge(self, parts: Sequence[Part], progress: Progress) -> None:
        for part in parts:
            part.segment.verify()  # or damage would be copied under a new checksum
        with writing_segment(self._index, new_name(self._generation)) as writer:
            merge(parts, writer, progress)
        self.parts = [part for part in self.parts if part not in parts]
        self._adopt(writer)

    def seal(self, ids: Array, ranks: Array, *, store: str, change: int, witness: int, rules: str) -> Manifest:
        """Write what the commit still needs. `ranks` is the PageRank of the sorted `ids`."""
        for part in self.parts:
            places = locate(ids, part.segment.ids)
            part.pagerank = ranks[np.where(part.live, places, places[part.live][0])]
        state = f"{new_name(self._generation)}.state"
        with durable(self._index / state) as file:
            self._seals[state] = ArrayWriter(file).finish(state_arrays(self.parts))
        analysis = self._base.analysis if self._base else self._write_analysis()
        segments = tuple(part.segment.name for part in self.parts)
        return Manifest(
            generation=self._generation,
            committed=time.time(),
            store=store,
            change=change,
            witness=witness,
            rules=rules,
            recipe=self.analysis.recipe,
            pages=sum(int(part.live.sum()) for part in self.parts),
            lengths=tuple(int(self.column(name).sum()) for name in LENGTHS),
            segments=segments,
            analysis=analysis,
            state=state,
            files={
                name: seal
                for name, seal in self._seals.items()
                if name in (analysis, state) or name.partition(".")[0] in segments
            },
        )

    def _adopt(self, writer: SegmentWriter) -> None:
        self._seals |= writer.seals
        segment = Segment(self._index, writer.name, self._seals, compiled=True)
        self.parts.append(Part(segment, np.ones(segment.size, bool)))

    def _write_analysis(self) -> str:
        name = f"{new_name(self._generation)}.analysis"
        self.analysis.file.verify_all()
        with durable(self._index / name) as file:
            file.write(self.analysis.file.data)
        self._seals[name] = self.analysis.file.seal
        return name
