"""The second half of inversion: spellings become keys, and the stream is sorted by key, by counting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.build.token_stream import TokenStream
from indexer.kernels import Kernel
from indexer.ragged import Strings, offsets, slices
from indexer.segments.postings import Lists
from indexer.segments.terms import FIRST_TAG, FORM, TAGS_PER_KIND, TERM
from indexer.text.stemming import stem_all

_STEMS_AT_ONCE = 1 << 16
_VALUES_AT_ONCE = 1 << 22
# A key's tally: one row, so that a token touches one cache line.
_LAST_PAGE, _POSTINGS, _POSITIONS = range(3)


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


def _distribute(entries: Array, page_ends: Array, of_spelling: Array, tallies: Array, out: Lists) -> None:
    """Run once with empty lists to count each key's postings and positions, and again to put them in place."""
    placing = len(out.pages) > 0
    start = position = 0
    for page in range(len(page_ends)):
        for entry in entries[start : page_ends[page]]:
            if entry < 0:
                position = -1 - entry
                continue
            position += entry & 1
            for column in range(2):
                key = of_spelling[entry >> 1, column]
                if key < 0:
                    continue
                tally = tallies[key]
                tally[_POSTINGS] += tally[_LAST_PAGE] != page
                tally[_LAST_PAGE] = page
                if placing:
                    out.pages[tally[_POSTINGS] - 1] = page
                    out.counts[tally[_POSTINGS] - 1] += 1
                    if column == 0:
                        out.positions[tally[_POSITIONS]] = position
                tally[_POSITIONS] += column == 0
        start = page_ends[page]


_counting_sort = Kernel(_distribute)


def invert(stream: TokenStream) -> Iterator[tuple[Strings, Array, Lists]]:
    """Keys in order, some at a time, with their `written` flags and their postings."""
    keys, written, of_spelling = _keys(stream.spellings)
    tallies = np.zeros((len(written), 4), np.int32)
    tallies[:, _LAST_PAGE] = -1
    nothing = np.zeros(0, np.int32)
    _counting_sort.compiled(stream.entries, stream.page_ends, of_spelling, tallies, Lists(*[nothing] * 4))
    sizes = tallies[:, _POSTINGS].copy()
    postings, positions = offsets(sizes), offsets(tallies[:, _POSITIONS])
    tallies[:, _LAST_PAGE], tallies[:, _POSTINGS], tallies[:, _POSITIONS] = -1, postings[:-1], positions[:-1]
    lists = Lists(sizes, *(np.zeros(size, np.int32) for size in (postings[-1], postings[-1], positions[-1])))
    _counting_sort.compiled(stream.entries, stream.page_ends, of_spelling, tallies, lists)
    for some in slices(np.diff(postings + positions) + 16, _VALUES_AT_ONCE):
        theirs = slice(postings[some.start], postings[some.stop])
        their_positions = lists.positions[positions[some.start] : positions[some.stop]]
        yield (
            keys.take(some),
            written[some],
            Lists(sizes[some], lists.pages[theirs], lists.counts[theirs], their_positions),
        )
