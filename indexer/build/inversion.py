"""The second half of inversion: spellings become keys, and the stream is sorted by key, by counting."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.build.token_stream import TokenStream
from indexer.kernels import Kernel
from indexer.ragged import Strings, offsets, slices
from indexer.segments.postings import Lists
from indexer.segments.terms import FIRST_TAG, FORM, PAST_TERMS, TAGS_PER_KIND, TERM
from indexer.segments.writer import Portion
from indexer.text.stemming import stem_all

_STEMS_AT_ONCE = 1 << 16
_VALUES_AT_ONCE = 1 << 20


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
        tags = some.data[some.starts] - TAGS_PER_KIND * (FORM - TERM)
        parts.append(Strings.packed(np.insert(stems.data, stems.starts, tags), stems.lengths + 1))
    return Strings.joined(parts)


def _keys(spellings: Strings) -> _Keys:
    kinds = (spellings.data[spellings.starts] - FIRST_TAG) // TAGS_PER_KIND
    is_form = kinds == FORM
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
    for page in range(len(half.page_bounds) - 1):
        occurrence = base = half.first_page + page << 32
        for entry in half.entries[half.page_bounds[page] : half.page_bounds[page + 1]]:
            if entry < 0:
                occurrence = base - 2 - entry
                continue
            occurrence += entry & 1
            for column in range(2):
                key = of_spelling[np.uint64(entry >> 1), column]
                if key >= 0:
                    occurrences[cursors[key]] = occurrence
                    cursors[key] += 1


def _group_into(occurrences: Array, bounds: Array, out: Lists) -> int:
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


class Inverted:
    """A stream sorted by key. It keeps no hold on the stream."""

    def __init__(self, stream: TokenStream) -> None:
        self._keys, self._written, of_spelling = _keys(stream.spellings)
        bounds = stream.page_bounds
        middle = int(np.searchsorted(bounds, bounds[-1] // 2))
        halves = _Half(stream.entries, bounds[: middle + 1], 0), _Half(stream.entries, bounds[middle:], middle)
        totals = np.zeros((2, len(self._written)), np.int64)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(_count.compiled, halves, repeat(of_spelling), totals))
            self._bounds = offsets(totals.sum(axis=0))
            self._occurrences = np.empty(self._bounds[-1], np.int64)  # page << 32 | position
            cursors = np.array([self._bounds[:-1], self._bounds[:-1] + totals[0]], np.uint32)
            list(pool.map(_scatter.compiled, halves, repeat(of_spelling), cursors, repeat(self._occurrences)))

    def __iter__(self) -> Iterator[Portion]:
        for some in slices(np.diff(self._bounds) + 16, _VALUES_AT_ONCE):
            keys, bounds = self._keys.take(some), self._bounds[some.start : some.stop + 1]
            placed = int((keys.data[keys.starts] < PAST_TERMS).sum())
            positions = self._occurrences[bounds[0] : bounds[placed]].astype(np.int32)
            sizes = np.empty(len(bounds) - 1, np.int32)
            pages, counts = np.empty((2, bounds[-1] - bounds[0]), np.int32)
            filled = _group.compiled(self._occurrences, bounds, Lists(sizes, pages, counts, positions))
            yield Portion(keys, self._written[some], Lists(sizes, pages[:filled], counts[:filled], positions))
