"""One shard's part in an index run of all. Its links stay here: ids, anchor texts and sums of rank travel.

PageRank is found by block Jacobi iteration: between exchanges a shard takes several steps among its own pages,
holding fixed what arrives from the others. Most links stay within a host, so few exchanges are needed.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from indexer.arrayfile import Array
from indexer.config import IndexConfig
from indexer.errors import DamagedIndexError
from indexer.index.manifest import FOLDER, Manifest, commit, delete_unused_files, read_manifest, record_check
from indexer.indexing.anchors import Anchors
from indexer.indexing.graph import AnchorCounts, NodeTable, combine, locate, read_graph
from indexer.indexing.pagerank import DAMPING, flow_along
from indexer.indexing.update import Update, UpdateResult
from indexer.progress import Progress
from indexer.shards import PREPARED
from indexer.store.store import PageStore

_STEPS_AT_HOME = 16


@dataclass(frozen=True)
class IndexOptions:
    """As for `update_index`."""

    rebuild: bool = False
    merge: bool = False
    purge: bool = False
    wait: bool = False


@dataclass(frozen=True)
class Standing:
    edition: int
    current: bool  # nothing here asks for a new one
    recipe: str


@dataclass(frozen=True)
class Survey:
    node_table: NodeTable
    sought: Array  # the ids that its links name, and that are not among its pages


@dataclass(frozen=True)
class Found:
    """Those of a shard's sought ids that count for a page, somewhere."""

    sought: Array
    pages: Array
    shards: Array


@dataclass(frozen=True)
class Inlinks:
    """What one shard's links say of another's pages."""

    targets: Array  # ids, in the order of every flow that follows
    anchor_counts: AnchorCounts  # whose targets are ids
    texts: dict[int, str]


@dataclass(frozen=True)
class Round:
    flows: list[Array]  # to each shard
    change: float
    total: float
    spare: float  # what no link carries, by damping or from dangling pages: all pages share it evenly


def resolve(surveys: Sequence[Survey]) -> list[Found]:
    """A link counts for the page behind it, though the redirects and copies on the way cross shards."""
    ids = np.concatenate([survey.node_table.ids for survey in surveys])
    shards = np.repeat(np.arange(len(surveys), dtype=np.uint16), [len(survey.node_table.ids) for survey in surveys])
    order = np.argsort(ids)
    whole = NodeTable(ids[order], np.concatenate([survey.node_table.aliases for survey in surveys]))
    found = []
    for survey in surveys:
        nodes = whole.nodes(survey.sought)
        rows = order[nodes[nodes >= 0]]
        found.append(Found(survey.sought[nodes >= 0], ids[rows], shards[rows]))
    return found


def _promote(index: Path, manifest: Manifest) -> None:
    commit(index, manifest)
    record_check(index, time.time())
    (index / PREPARED).unlink()
    delete_unused_files(index, manifest)


class ShardUpdate:
    """The steps come in the order in which they are written. The caller holds the index's lock."""

    def __init__(
        self,
        folder: Path,
        store: PageStore,
        config: IndexConfig,
        published: int,
        options: IndexOptions,
        progress: Progress,
    ) -> None:
        self._index, self._recipe = folder / FOLDER, store.meta("recipe")
        self._merge, self._purge, self._progress = options.merge, options.purge, progress
        self._index.mkdir(exist_ok=True)
        try:
            prepared = read_manifest(self._index, PREPARED)
        except DamagedIndexError:
            prepared = None
        if prepared and prepared.generation == published:  # the last run died after its commit point
            _promote(self._index, prepared)
        (self._index / PREPARED).unlink(missing_ok=True)
        self._update = Update(self._index, store, config, rebuild=options.rebuild)

    def standing(self) -> Standing:
        update = self._update
        current = update.is_current() and not update.next_merge(everything=self._merge, purge=self._purge)
        return Standing(update.last.generation if update.last else 0, current, self._recipe)

    def stay(self) -> UpdateResult:
        """In place of all that follows, when every shard is current."""
        last = self._update.last
        assert last
        record_check(self._index, time.time())
        return UpdateResult(False, 0, 0, last.pages, len(last.segments))

    def survey(self) -> Survey:
        node_table, self._scores = self._update.read_changes()
        self._ids = node_table.ids
        named = [np.unique(edges["target"]) for _, edges in self._update.store_reader.links()]
        return Survey(node_table, np.setdiff1d(np.concatenate([self._ids[:0], *named]), self._ids))

    def link(self, found: Found, count: int, pages: int) -> list[Inlinks]:
        """Given how many shards and pages there are, returns what each shard must know; nothing for this one."""
        self._scores = np.where(self._scores > 0, self._scores, 1 / max(pages, 1))
        nodes = np.union1d(self._ids, found.pages)  # its own pages, and the others that they link to
        shard_of = np.full(len(nodes), -1)
        shard_of[locate(nodes, found.pages)] = found.shards
        self._own = locate(nodes, self._ids)
        shard_of[self._own] = -1
        aliases = np.column_stack([found.sought, found.pages])[found.sought != found.pages]
        sources, targets, anchor_counts = read_graph(NodeTable(nodes, aliases), self._update.store_reader.links())
        self._flow, self._size = flow_along(sources, targets, len(nodes)), len(nodes)
        self._exits = [np.flatnonzero(shard_of == shard) for shard in range(count)]

        def mentions_of(shard: int) -> AnchorCounts:
            some = AnchorCounts._make(column[shard_of[anchor_counts.targets] == shard] for column in anchor_counts)
            return some._replace(targets=nodes[some.targets])

        self._mentions = mentions_of(-1)
        return [
            Inlinks(nodes[exits], some, self._update.store_reader.anchor_texts(some.texts, some.sources))
            for exits, some in zip(self._exits, map(mentions_of, range(count)), strict=True)
        ]

    def receive(self, inlinks: Sequence[Inlinks]) -> Round:
        self._entries = [locate(self._ids, each.targets) for each in inlinks]
        anchor_counts = combine([self._mentions, *(each.anchor_counts for each in inlinks)])
        self._anchors = Anchors.select(
            anchor_counts._replace(targets=locate(self._ids, anchor_counts.targets)), self._ids
        )
        self._texts = {key: text for each in inlinks for key, text in each.texts.items()}
        del self._mentions
        return self._round(np.inf)

    def rank(self, flows: Sequence[Array], share: float) -> Round:
        arriving, before = np.zeros(len(self._ids)), self._scores
        for entries, flow in zip(self._entries, flows, strict=True):
            arriving[entries] += flow
        for _ in range(_STEPS_AT_HOME):
            self._scores = share + DAMPING * (self._spread()[self._own] + arriving)
        return self._round(float(np.abs(self._scores - before).sum()))

    def _spread(self) -> Array:
        scores = np.zeros(self._size)
        scores[self._own] = self._scores
        return self._flow(scores)

    def _round(self, change: float) -> Round:
        flow, total = self._spread(), float(self._scores.sum())
        return Round([flow[exits] for exits in self._exits], change, total, total - DAMPING * float(flow.sum()))

    def prepare(self, edition: int, total: float) -> None:
        """Make the new edition durable beside the last, which searches go on using."""
        update = self._update
        del self._flow
        try:
            anchors = update.anchors_needed(self._anchors)
            texts = self._texts | update.store_reader.anchor_texts(anchors.texts, anchors.sources)
            self._indexed = update.invert(anchors, texts, self._progress)
            while readers := update.next_merge(everything=self._merge, purge=self._purge):
                update.writer.merge(readers, self._progress)
            self._manifest = replace(update.seal(self._ids, self._scores / total), generation=edition)
        except BaseException:
            delete_unused_files(self._index, update.last)  # on a full disk, the debris is what fills it
            raise
        commit(self._index, self._manifest, PREPARED)

    def promote(self) -> UpdateResult:
        """Once the edition is published."""
        _promote(self._index, self._manifest)
        return UpdateResult(
            True, self._indexed, self._update.deleted, self._manifest.pages, len(self._manifest.segments)
        )
