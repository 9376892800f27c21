"""The links between indexed pages, and what they call their targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array


def locate(sorted_ids: Array, ids: Array) -> Array:
    """The place of each id, or -1."""
    if not len(sorted_ids):
        return np.full(len(ids), -1)
    places = np.minimum(np.searchsorted(sorted_ids, ids), len(sorted_ids) - 1)
    return np.where(sorted_ids[places] == ids, places, -1)


def run_starts(*columns: Array) -> Array:
    """Where a row of sorted columns differs from the row before it."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


@dataclass(frozen=True)
class Directory:
    """The nodes of the graph. A node's number is its place in `ids`."""

    ids: Array  # of the indexed pages, sorted
    aliases: Array  # rows of (id of a redirect or duplicate, id of the page behind it)

    @cached_property
    def _resolved(self) -> tuple[Array, Array]:
        names, ends = self.aliases[np.argsort(self.aliases[:, 0])].T.copy()
        # Each round doubles the hops taken, so these reach the end of any chain. A loop ends on no page.
        for _ in range(len(names).bit_length()):
            further = locate(names, ends)
            if (further < 0).all():
                break
            ends[further >= 0] = ends[further[further >= 0]]
        return names, np.append(locate(self.ids, ends), -1)

    def nodes(self, ids: Array) -> Array:
        """The node that a link to each id counts for, or -1."""
        nodes = locate(self.ids, ids)
        names, behind = self._resolved
        nodes[nodes < 0] = behind[locate(names, ids[nodes < 0])]
        return nodes


class Mentions(NamedTuple):
    """Each distinct pair of a target and an anchor text."""

    targets: Array
    texts: Array  # anchor ids
    pages: Array  # how many use it
    sources: Array  # the id of one of them, from which to read the text


def combine(parts: Sequence[Mentions]) -> Mentions:
    nothing = Mentions(*[np.zeros(0, np.int64)] * 4)
    targets, texts, pages, sources = map(np.concatenate, zip(nothing, *parts, strict=True))
    order = np.lexsort((texts, targets))
    starts = np.flatnonzero(run_starts(targets[order], texts[order]))
    firsts = order[starts]
    return Mentions(targets[firsts], texts[firsts], np.add.reduceat(pages[order], starts), sources[firsts])


class Graph(NamedTuple):
    sources: Array  # nodes, one pair for each distinct link
    targets: Array
    mentions: Mentions


def read_graph(directory: Directory, batches: Iterable[tuple[Array, Array]]) -> Graph:
    """Each batch is whole pages' links: the id of each link's page, and the links as the store keeps them."""
    links, mentions = [np.zeros((2, 0), np.int32)], []
    for pages, edges in batches:
        sources, targets = locate(directory.ids, pages), directory.nodes(edges["target"])
        counted = (sources >= 0) & (targets >= 0) & (sources != targets)
        pairs, texts = (sources << 32 | targets)[counted], edges["text"][counted]
        order = np.lexsort((texts, pairs))
        pairs, texts = pairs[order], texts[order]
        links.append(np.array(np.divmod(pairs[run_starts(pairs)], 1 << 32), np.int32))
        named = run_starts(pairs, texts) & (texts != 0)
        sources, targets = np.divmod(pairs[named], 1 << 32)
        mentions.append(combine([Mentions(targets, texts[named], np.ones_like(targets), directory.ids[sources])]))
    sources, targets = np.concatenate(links, axis=1)
    return Graph(sources, targets, combine(mentions))
