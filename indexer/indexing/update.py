"""Bringing the index up to date with the store."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer.arrayfile import Array
from indexer.config import IndexConfig
from indexer.errors import DamagedIndexError
from indexer.index.manifest import FOLDER, MANIFEST, Manifest, commit, delete_unused_files, read_manifest, record_check
from indexer.index.snapshot import SegmentReader, Snapshot
from indexer.indexing.anchors import AnchorFields, Anchors
from indexer.indexing.batches import Batch, prepare
from indexer.indexing.categories import Categorizer, rules_digest
from indexer.indexing.graph import NodeTable, locate, read_graph
from indexer.indexing.index_writer import IndexWriter
from indexer.indexing.merging import MAX_DELETED, next_merge
from indexer.indexing.pagerank import flow_along, pagerank
from indexer.locks import hold
from indexer.progress import Progress, silent
from indexer.store.analysis import stored_analyzer
from indexer.store.database import connect
from indexer.store.reader import StoreReader
from indexer.store.store import PageStore


@dataclass(frozen=True)
class UpdateResult:
    committed: bool
    indexed: int  # pages read in this run
    deleted: int  # pages that left the index
    pages: int
    segments: int


class Update:
    """One run's steps, apart, so that a cluster can exchange links between them. The caller holds the lock."""

    def __init__(self, index: Path, store: PageStore, config: IndexConfig, *, rebuild: bool) -> None:
        self._index, self._store, self._config = index, store, config
        self.store_reader = StoreReader(store.db)
        try:
            self.last = read_manifest(index)
        except DamagedIndexError:
            if not rebuild:
                raise
            self.last = None
        delete_unused_files(index, self.last)
        if self.last is None:
            (index / MANIFEST).unlink(missing_ok=True)
            record_check(index, 0)
        self._identity, self._rules = store.meta("identity"), rules_digest(config.categories)
        self._base = self.last if self.last and not rebuild and self._can_grow(self.last) else None
        self._after = self._base.change if self._base else 0

    def _can_grow(self, last: Manifest) -> bool:
        """Not if the store is another or an older one, or its words or categories are now decided otherwise."""
        same = (last.store, last.recipe, last.rules) == (self._identity, self._store.meta("recipe"), self._rules)
        return same and self.store_reader.has_seen(last.change, last.witness)

    @cached_property
    def writer(self) -> IndexWriter:
        generation = self.last.generation + 1 if self.last else 1
        base = Snapshot(self._index, self._base, compiled=True) if self._base else None
        analyzer = base.analyzer if base else stored_analyzer(self._store, self._config.words)
        return IndexWriter(self._index, base, generation, analyzer)

    def is_current(self) -> bool:
        return self._base is not None and self._base.change == self.store_reader.last_change()

    def read_changes(self) -> tuple[NodeTable, Array]:
        """The pages that the commit will hold, and the PageRank that each had."""
        self._before = self.writer.column("id")
        changed, self._to_index, self._change = self.store_reader.changes(self._after)
        self._witness = int(changed[-1]) if len(changed) else self._base.witness if self._base else 0
        ids = np.sort(np.concatenate([self._before[locate(np.sort(changed), self._before) < 0], self._to_index]))
        ranks = self.writer.pageranks(ids)
        self.writer.delete(changed)
        return NodeTable(ids, self.store_reader.aliases()), ranks

    def anchors_needed(self, anchors: Anchors) -> Anchors:
        """Mark for indexing the pages whose anchor field has changed, and return the anchors of all to be indexed."""
        kept = self.writer.column("id")
        reanchored = kept[anchors.signatures(kept) != self.writer.column("anchor_signature")]
        self.writer.delete(reanchored)
        self._to_index = np.concatenate([self._to_index, reanchored])
        return anchors.where(locate(np.sort(self._to_index), anchors.targets) >= 0)

    def invert(self, anchors: Anchors, texts: Mapping[int, str], progress: Progress) -> int:
        fields, analyzer = AnchorFields(anchors, texts), self.writer.analyzer
        categorize = Categorizer(self._config.categories, analyzer)
        done = 0

        def batches() -> Iterator[Batch]:
            nonlocal done
            for rows in self.store_reader.pages(self._to_index, self._after, self._change):
                progress("Indexing", done, len(self._to_index))
                yield prepare(rows, analyzer, fields, categorize)
                done += len(rows)

        self.writer.append(batches())
        return done

    def next_merge(self, *, everything: bool, purge: bool) -> list[SegmentReader]:
        readers = self.writer.readers
        if everything and len(readers) > 1:
            return readers
        return next_merge(readers, 0 if everything or purge else MAX_DELETED)

    def seal(self, ids: Array, ranks: Array) -> Manifest:
        # A page that was taken out after it was read must not become searchable.
        changed, searchable, _ = self.store_reader.changes(self._change)
        self.writer.delete(np.setdiff1d(changed, searchable))
        self.deleted = int((locate(np.sort(self.writer.column("id")), self._before) < 0).sum())
        return self.writer.seal(
            ids, ranks, store=self._identity, change=self._change, witness=self._witness, rules=self._rules
        )


def indexing_has_begun(folder: Path) -> bool:
    """Whether any run may have read the store: one that has not yet committed, or was killed, counts too."""
    return (folder / FOLDER).exists()


@contextmanager
def updating(folder: Path, config: IndexConfig, *, rebuild: bool = False, wait: bool = False) -> Iterator[Update]:
    index = folder / FOLDER
    with closing(connect(folder)) as db, hold(folder / "index.lock", "index run", wait=wait):
        index.mkdir(exist_ok=True)
        update = Update(index, PageStore(db), config, rebuild=rebuild)
        try:
            yield update
        finally:
            # Also after a failure: on a full disk, the debris is what fills it.
            with suppress(DamagedIndexError):
                delete_unused_files(index, read_manifest(index))


def update_index(
    folder: Path,
    config: IndexConfig,
    *,
    rebuild: bool = False,
    merge: bool = False,
    purge: bool = False,
    wait: bool = False,
    progress: Progress = silent,
) -> UpdateResult:
    """`merge` leaves one segment, `purge` no deleted page's bytes. With `wait`, queue behind a running indexer."""
    with updating(folder, config, rebuild=rebuild, wait=wait) as update:
        if update.last and update.is_current() and not update.next_merge(everything=merge, purge=purge):
            record_check(folder / FOLDER, time.time())
            return UpdateResult(False, 0, 0, update.last.pages, len(update.last.segments))
        progress("Ranking links", 0, None)
        node_table, previous = update.read_changes()
        graph = read_graph(node_table, update.store_reader.links())
        ranks = pagerank(flow_along(graph.sources, graph.targets, len(previous)), previous)
        anchors = update.anchors_needed(Anchors.select(graph.anchor_counts, node_table.ids))
        del graph
        indexed = update.invert(anchors, update.store_reader.anchor_texts(anchors.texts, anchors.sources), progress)
        while readers := update.next_merge(everything=merge, purge=purge):
            update.writer.merge(readers, progress)
        manifest = update.seal(node_table.ids, ranks)
        commit(folder / FOLDER, manifest)
        record_check(folder / FOLDER, manifest.committed)
        return UpdateResult(True, indexed, update.deleted, manifest.pages, len(manifest.segments))
