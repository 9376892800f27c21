"""Which segments to merge, and merging them in bounded memory, one range of keys at a time."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from indexer.arrayfile import Array
from indexer.index.columns import PageTable
from indexer.index.lexicon import PAGES, WRITTEN
from indexer.index.postings import Lists, Wanted
from indexer.index.snapshot import Part
from indexer.index.terms import PAST_TERMS
from indexer.index.writer import Portion, SegmentWriter
from indexer.progress import Progress
from indexer.ragged import Strings, offsets, slices, spans, sums

SEGMENTS_PER_TIER = 10
MOST_DELETED = 0.2
_SMALLEST_TIER = 10_000  # words
_BITS_AT_ONCE = 1 << 24
_BITS_PER_BLOCK = 1 << 12  # what a block's keys count for: a rare key's text takes more memory than its postings
_WORDS_AT_ONCE = 1 << 21


def _weights(part: Part) -> Array:
    """About how much room each page takes."""
    weights: Array = part.segment.body_lengths + np.int64(50)
    return weights


def next_merge(parts: Sequence[Part], most_deleted: float = MOST_DELETED) -> list[Part]:
    """A full tier of segments of about one size, or else one with too much deleted; or nothing."""
    tiers: dict[int, list[Part]] = defaultdict(list)
    for part in parts:
        size = _weights(part)[part.live].sum()
        tiers[int(math.log(max(size / _SMALLEST_TIER, 1), SEGMENTS_PER_TIER))].append(part)
    for _, tier in sorted(tiers.items()):
        if len(tier) >= SEGMENTS_PER_TIER:
            return tier
    return [part for part in parts if _weights(part)[~part.live].sum() > most_deleted * _weights(part).sum()][:1]


def merge(parts: Sequence[Part], writer: SegmentWriter, progress: Progress) -> None:
    """Write the live pages of these segments, in order, as one."""
    for part in parts:
        pages = np.flatnonzero(part.live)
        for some in slices(_weights(part)[pages], _WORDS_AT_ONCE):
            writer.stored.add([part.segment.stored.record(page) for page in pages[some].tolist()])
            part.segment.release()
    writer.set_pages(PageTable.joined([part.segment.columns.table(np.flatnonzero(part.live)) for part in parts]))
    bases = offsets([int(part.live.sum()) for part in parts])
    numbers = [(base - 1 + np.cumsum(part.live)).astype(np.int32) for part, base in zip(parts, bases, strict=False)]
    writer.add_keys(_portions(parts, numbers, progress))


def _portions(parts: Sequence[Part], numbers: Sequence[Array], progress: Progress) -> Iterator[Portion]:
    edges = _range_edges(parts)
    for done, (low, high) in enumerate(itertools.pairwise(edges)):
        progress("Merging", done, len(edges) - 1)
        yield interleave([_read(*each, low, high) for each in zip(parts, numbers, strict=True)])


def _range_edges(parts: Sequence[Part]) -> list[bytes]:
    """Keys between which all the segments together hold about _BITS_AT_ONCE."""
    samples = []
    for part in parts:
        lexicon = part.segment.lexicon
        bits = lexicon.block_bits() + _BITS_PER_BLOCK
        for some in slices(bits, _BITS_AT_ONCE // len(parts)):
            samples.append((lexicon.first_key(some.start), int(bits[some].sum())))
    samples.sort()
    ranges = slices(np.array([bits for _, bits in samples], np.int64), _BITS_AT_ONCE)
    return sorted({b"\x01", *(samples[some.start][0] for some in ranges), b"\xff"})


def _read(part: Part, numbers: Array, low: bytes, high: bytes) -> Portion:
    """The keys of a range that live pages have, with the pages' new numbers."""
    keys, entries = part.segment.lexicon.between(low, high)
    pages, counts = part.segment.decode(entries)
    placed = entries[keys.data[keys.starts] < PAST_TERMS]
    positions = part.segment.occurrences(placed, Wanted.where(part.live)).astype(np.int32)
    part.segment.release()
    live = part.live[pages]
    sizes = sums(live, entries[:, PAGES])
    kept = sizes > 0
    lists = Lists(sizes[kept], numbers[pages[live]], counts[live], positions)
    return Portion(keys.take(kept), entries[kept, WRITTEN], lists)


def interleave(pieces: Sequence[Portion]) -> Portion:
    """One range of keys, from pieces that are in the order of their pages."""
    keys = Strings.joined([piece.keys for piece in pieces])
    written = np.concatenate([piece.written for piece in pieces])
    sizes, pages, counts, positions = map(np.concatenate, zip(*(piece.lists for piece in pieces), strict=True))
    ranks, firsts = keys.ranks()
    order = np.argsort(ranks, kind="stable")  # so that each key's pages stay in order
    postings = spans(offsets(sizes)[order], sizes[order])
    totals = sums(counts, sizes) * (keys.data[keys.starts] < PAST_TERMS)
    lists = Lists(
        np.bincount(ranks, sizes).astype(np.int32),
        pages[postings],
        counts[postings].astype(np.int32),
        positions[spans(offsets(totals)[order], totals[order])],
    )
    return Portion(keys.take(firsts), np.bincount(ranks, written) > 0, lists)
