"""The shards that one server answers for."""

import threading
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from indexer.errors import DamagedIndexError, NoIndexError, UsageError
from indexer.index.generations import manifests, open_generation
from indexer.search.index_reader import IndexReader
from indexer.search.multi_reader import MultiReader
from indexer.search.searchable import MultiSearcher
from indexer.search.warmup import warm_up_in_background
from indexer.shards import ShardId, shards_in
from searchbot.peers.protocol import ShardInfo, dimensions_of, words_of

_BRIEFLY = 0.25  # seconds


class _LocalShard:
    """One shard."""

    def __init__(self, folder: Path, place: ShardId | None, compiled: bool) -> None:
        self._folder, self._place, self._compiled = folder, place, compiled
        self._reader: IndexReader | None = None
        self._opening = threading.Lock()

    def holding(self) -> ShardInfo | None:
        try:
            on_disk = [each for each in manifests(self._folder) if each]
        except DamagedIndexError:
            if not self._reader:
                raise
            on_disk = []
        reader = self._open()
        # Opening verifies every new byte. If that takes long, queries go on with the last edition meanwhile.
        ready = reader.current(_BRIEFLY).snapshot.manifest.generation if reader else 0
        known = [*(view.snapshot.manifest for view in (reader.recent if reader else ())), *on_disk]
        if not known:
            return None
        place = self._place or ShardId(known[-1].store, 0, 1)
        return ShardInfo(place.collection, place.number, place.count, ready, {m.generation: m.recipe for m in known})

    def view(self, edition: int) -> MultiReader:
        if reader := self._open():
            return reader.edition(edition)
        return MultiReader(
            [open_generation(self._folder, edition, compiled=False)], False
        )  # its first, which it has only prepared

    def _open(self) -> IndexReader | None:
        with self._opening, suppress(NoIndexError):
            if self._reader is None:
                self._reader = IndexReader(self._folder, compiled=self._compiled)
                if self._compiled:
                    warm_up_in_background(self._reader)
        return self._reader


class LocalShards:
    def __init__(self, folder: Path, *, compiled: bool = True) -> None:
        self._folder, self._compiled = folder, compiled
        self._shelves: dict[int, _LocalShard] = {}
        self._known: dict[Path, ShardId] | None = None

    def list(self) -> Sequence[ShardInfo]:
        """Shards may arrive after the server has started."""
        if (shards := shards_in(self._folder)) != self._known:
            shelves = {place.number: _LocalShard(folder, place, self._compiled) for folder, place in shards.items()}
            self._shelves, self._known = shelves or {0: _LocalShard(self._folder, None, self._compiled)}, shards
        return [holding for shelf in self._shelves.values() if (holding := shelf.holding())]

    def answer(self, method: str, shards: Sequence[tuple[int, int]], arguments: Sequence[Any]) -> object:
        if not self._shelves:  # the server has started since the query did
            self.list()
        if not shards or any(number not in self._shelves for number, _ in shards):
            raise UsageError("This server does not hold those shards. Ask for its holdings first.")
        views = [self._shelves[number].view(edition) for number, edition in shards]
        source = MultiSearcher([view.source() for view in views])
        match method:
            case "analysis":
                return b64encode(views[0].analyzer.file.data).decode()
            case "dimensions":
                return words_of(source.dimensions())
            case "set_norms":
                source.set_norms(arguments[0], dimensions_of(arguments[1]))
                return None
            case _:
                return getattr(source, method)(*arguments)
