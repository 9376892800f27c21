"""The shards that one server answers for."""

import threading
from base64 import b64encode
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from indexer.config import Ranking
from indexer.errors import UsageError
from indexer.index.manifest import Manifest
from indexer.index.snapshot import distrusting
from indexer.search.editions import manifests, open_edition
from indexer.search.sources import Group
from indexer.search.view import View
from indexer.search.warming import warm_up
from indexer.search.words import Language
from indexer.shards import Place, shards_in
from searchbot.cluster.wire import Holding, dimensions_of, words_of

_BRIEFLY = 0.25  # seconds


class _Shelf:
    """One shard. The edition before the newest stays open, for the queries that began on it."""

    def __init__(self, folder: Path, place: Place | None, compiled: bool) -> None:
        self._folder, self._place, self._compiled = folder, place, compiled
        self._views: dict[int, View] = {}
        self._opening = threading.Lock()
        self._background = ThreadPoolExecutor(1)
        self._following: Future[None] | None = None
        self._ready, self._ready_state = 0, ""

    def holding(self) -> Holding | None:
        committed, prepared = manifests(self._folder)
        if not (any_ := committed or prepared):
            return None
        if committed and committed.state != self._ready_state:
            self._follow(committed)
        recipes = {edition: view.snapshot.manifest.recipe for edition, view in self._views.items()}
        recipes |= {each.generation: each.recipe for each in (committed, prepared) if each}
        place = self._place or Place(any_.store, 0, 1)
        return Holding(place.collection, place.number, place.count, self._ready, recipes)

    def _follow(self, committed: Manifest) -> None:
        """Opening verifies every new byte. If that takes long, queries go on with the last edition meanwhile."""

        def open_it() -> None:
            self._open(committed.generation, committed.state)
            self._ready, self._ready_state = committed.generation, committed.state

        if self._following is None or self._following.done():
            self._following = self._background.submit(open_it)
            with suppress(TimeoutError):
                self._following.result(_BRIEFLY if self._ready else None)
        elif not self._ready:
            self._following.result()

    def view(self, edition: int) -> View:
        return self._views.get(edition) or self._open(edition, None)

    def _open(self, edition: int, state: str | None) -> View:
        """`state` tells an edition from an earlier one of its number, as when an index was deleted and made again."""
        with self._opening, distrusting():
            view = self._views.get(edition)
            if view is None or state not in (None, view.snapshot.manifest.state):
                known = [segment for each in self._views.values() for segment in each.segments]
                view = View([open_edition(self._folder, edition, compiled=self._compiled, known=known)])
                self._views = dict(list(self._views.items())[-1:]) | {edition: view}
            return view


class Holdings:
    def __init__(self, folder: Path, *, compiled: bool = True) -> None:
        self._folder, self._compiled = folder, compiled
        self._shelves: dict[int, _Shelf] = {}
        self._known: dict[Path, Place] | None = None

    def list(self) -> Sequence[Holding]:
        """Shards may arrive after the server has started."""
        if (shards := shards_in(self._folder)) != self._known:
            shelves = {place.number: _Shelf(folder, place, self._compiled) for folder, place in shards.items()}
            self._shelves, self._known = shelves or {0: _Shelf(self._folder, None, self._compiled)}, shards
        return [holding for shelf in self._shelves.values() if (holding := shelf.holding())]

    def warm(self, weights: Ranking) -> None:
        """So that the first query does not miss its deadline."""
        for holding in self.list():
            if holding.ready:
                view = self._shelves[holding.number].view(holding.ready)
                warm_up(view, Language(view.analysis, None), weights)

    def answer(self, method: str, shards: Sequence[tuple[int, int]], arguments: Sequence[Any]) -> object:
        if not self._shelves:  # the server has started since the query did
            self.list()
        if not shards or any(number not in self._shelves for number, _ in shards):
            raise UsageError("This server does not hold those shards. Ask for its holdings first.")
        views = [self._shelves[number].view(edition) for number, edition in shards]
        source = Group([view.source() for view in views])
        with distrusting():
            match method:
                case "analysis":
                    return b64encode(views[0].analysis.file.data).decode()
                case "dimensions":
                    return words_of(source.dimensions())
                case "set_norms":
                    source.set_norms(arguments[0], dimensions_of(arguments[1]))
                    return None
                case _:
                    return getattr(source, method)(*arguments)
