"""The second half of inversion: spellings become keys, and the stream is sorted by key, by counting."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import NamedTuple

import numpy as np

from indexer.analysis.stemming import stem_all
from indexer.arrayfile import Array
from indexer.index.postings import PostingLists
from indexer.index.terms import FIRST_TAG, FIRST_TAG_WITHOUT_POSITIONS, SURFACE, TAGS_PER_KIND, TERM
from indexer.index.writer import TermBatch
from indexer.indexing.token_stream import TokenStream
from indexer.kernels import Kernel
from indexer.ragged import Strings, offsets, slices

_STEMS_AT_ONCE = 1 << 16
_VALUES_AT_ONCE = 1 << 20
_OCCURRENCES_AT_ONCE = 20_000_000
_SPARE = 64  # places, so that the two threads' spare ones share no cache line


class _Keys(NamedTuple):
    keys: Strings  # sorted
    written: Array
    of_spelling: Array  # rows of (its key with positions, its key without), -1 for none


def _stems(forms: Strings) -> Strings:
    """The TERM key of each FORM spelling."""
    parts = [Strings.of([])]
    for start in range(0, len(forms.starts), _STEMS_AT_ONCE):
        some = forms.take(slice(start, start + _STEMS_AT_ONCE))
        stems = Strings.of(stem_all(some.after(1).tolist()))
        tags = some.data[some.starts] - TAGS_PER_KIND * (SURFACE - TERM)
        parts.append(Strings.packed(np.insert(stems.data, stems.starts, tags), stems.lengths + 1))
    return Strings.joined(parts)


def _keys(spellings: Strings) -> _Keys:
    kinds = (spellings.data[spellings.starts] - FIRST_TAG) // TAGS_PER_KIND
    is_form = kinds == SURFACE
    forms = spellings.take(is_form)
    stems = _stems(forms)
    plain = forms.lengths == stems.lengths
    differences = forms.take(plain).after(1).flat() != stems.take(plain).after(1).flat()
    plain[np.repeat(np.flatnonzero(plain), forms.lengths[plain] - 1)[differences]] = False
    own = ~is_form  # spellings that are keys as they stand
    own[is_form] = ~plain
    candidates = Strings.joined([stems, spellings.take(own)])
    ranks, firsts = candidates.ranks()
    stem_ranks, own_ranks = np.split(ranks, [len(plain)])
    of_spelling = np.full((len(kinds), 2), -1, np.int32)
    of_spelling[is_form, 0] = stem_ranks
    of_spelling[own, (kinds[own] != TERM).astype(np.int64)] = own_ranks
    written = np.zeros(len(firsts), bool)
    written[stem_ranks[plain]] = written[own_ranks[kinds[own] != TERM]] = True
    return _Keys(candidates.take(firsts), written, of_spelling)


class _Half(NamedTuple):
    """Half of the stream's pages, which one thread sorts."""

    entries: Array
    page_bounds: Array
    first_page: int


def _count_into(half: _Half, of_spelling: Array, totals: Array) -> None:
    counts = np.zeros(len(of_spelling), np.int32)
    for entry in half.entries[half.page_bounds[0] : half.page_bounds[-1]]:
        if entry >= 0:
            counts[np.uint64(entry >> 1)] += 1
    for spelling in range(len(counts)):
        for key in of_spelling[spelling]:
            if key >= 0:
                totals[key] += counts[spelling]


def _scatter_into(half: _Half, of_spelling: Array, cursors: Array, occurrences: Array) -> None:
    """Key 0 stands for none. Its cursor stays on a spare place, which costs less than a mispredicted branch."""
    for page in range(len(half.page_bounds) - 1):
        occurrence = base = half.first_page + page << 32
        for entry in half.entries[half.page_bounds[page] : half.page_bounds[page + 1]]:
            if entry < 0:
                occurrence = base - 2 - entry
                continue
            occurrence += entry & 1
            for column in range(2):
                key = of_spelling[np.uint64(entry >> 1), column]
                occurrences[cursors[key]] = occurrence
                cursors[key] += key > 0


def _group_into(occurrences: Array, bounds: Array, out: PostingLists) -> int:
    """Each key's occurrences become postings. Returns how many there are."""
    filled = 0
    for key in range(len(out.sizes)):
        first, last_page, count = filled, -1, 0
        for occurrence in occurrences[bounds[key] : bounds[key + 1]]:
            page = occurrence >> 32
            filled += page != last_page
            count = count + 1 if page == last_page else 1
            out.pages[np.uint64(filled - 1)] = last_page = page
            out.counts[np.uint64(filled - 1)] = count
        out.sizes[key] = filled - first
    return filled


_count = Kernel(_count_into)
_scatter = Kernel(_scatter_into)
_group = Kernel(_group_into)


def invert(stream: TokenStream) -> Iterator[TermBatch]:
    """The stream's keys in order. It is read once for each range of keys whose occurrences fit in memory."""
    keys, written, of_spelling = _keys(stream.spellings)
    pages = stream.page_bounds
    middle = int(np.searchsorted(pages, pages[-1] // 2))
    halves = _Half(stream.entries, pages[: middle + 1], 0), _Half(stream.entries, pages[middle:], middle)
    totals = np.zeros((2, len(written)), np.int64)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(_count.compiled, halves, repeat(of_spelling), totals))
        sizes = totals.sum(axis=0)
        ranges = slices(sizes, sizes.sum() // (sizes.sum() // _OCCURRENCES_AT_ONCE + 1) + 1)
        room = max((sizes[some].sum() for some in ranges), default=0)
        occurrences = np.empty(room + 2 * _SPARE, np.int64)  # page << 32 | position
        for some in ranges:
            bounds = offsets(sizes[some])
            inside = (some.start <= of_spelling) & (of_spelling < some.stop)
            numbers = np.where(inside, of_spelling - some.start + 1, 0).astype(np.uint32)
            starts = bounds[:-1], bounds[:-1] + totals[0, some]
            cursors = np.insert(starts, 0, [room, room + _SPARE], axis=1).astype(np.uint32)
            list(pool.map(_scatter.compiled, halves, repeat(numbers), cursors, repeat(occurrences)))
            yield from _portions(keys.take(some), written[some], occurrences, bounds)


def _portions(keys: Strings, written: Array, occurrences: Array, key_bounds: Array) -> Iterator[TermBatch]:
    for some in slices(np.diff(key_bounds) + 16, _VALUES_AT_ONCE):
        bounds = key_bounds[some.start : some.stop + 1]
        placed = int((keys.data[keys.starts[some]] < FIRST_TAG_WITHOUT_POSITIONS).sum())
        positions = occurrences[bounds[0] : bounds[placed]].astype(np.int32)
        sizes = np.empty(len(bounds) - 1, np.int32)
        pages, counts = np.empty((2, bounds[-1] - bounds[0]), np.int32)
        filled = _group.compiled(occurrences, bounds, PostingLists(sizes, pages, counts, positions))
        yield TermBatch(keys.take(some), written[some], PostingLists(sizes, pages[:filled], counts[:filled], positions))
