"""Snippets: the passage that best covers the query, with the matches marked.

The index already knows where the matches are, so only the few hundred bytes around them are read again.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.folding import MOST_CODES_PER_BYTE, Folded, FoldingTable, fold_into
from indexer.analysis.tokens import CHARACTER, ScanState, Tokens, room_for, scan_into
from indexer.arrayfile import Array
from indexer.highlight.fragmenter import Marked, excerpt
from indexer.index.postings import DocSet
from indexer.index.stored import OTHER_BASE, StoredDoc
from indexer.index.terms import BODY, OTHER
from indexer.kernels import Kernel
from indexer.search.plan import Plan
from indexer.search.postings_cache import PostingsCache
from indexer.search.results import Span

SNIPPET_BYTES = 240  # about two lines, in English and in Chinese
_WINDOW_BYTES = 180
_OTHER_SHARE = 0.8  # the other text is shown only when it has clearly more of the query
_USUAL_BYTES_PER_PLACE = 5.0
_OPENING_BYTES = 2000  # where a page usually says what it is about
_NO_CUTS = np.zeros(0, np.uint8)
_POSITION = (1 << 32) - 1
_CONTINUATION = re.compile(rb"[\x80-\xbf]*")


class _Matches(NamedTuple):
    """In order of place, which is a position in the body, or OTHER_BASE plus one in the other text."""

    places: Array
    marks: Array  # which of the plan's marks each is

    def between(self, start: int, stop: int) -> "_Matches":
        return _Matches(self.places[start:stop], self.marks[start:stop])


def _estimate(signposts: Array, places: Array, offsets: Array) -> None:
    """Roughly at which byte each place is, from the page's marks: place, offset, place, offset and so on."""
    at, bytes_per_place = 0, _USUAL_BYTES_PER_PLACE
    for match in range(len(places)):
        while at + 2 < len(signposts) and signposts[at + 2] <= places[match]:
            at += 2
        if at + 2 < len(signposts) and signposts[at + 2] != OTHER_BASE:
            bytes_per_place = (signposts[at + 3] - signposts[at + 1]) / (signposts[at + 2] - signposts[at])
        offsets[match] = signposts[at + 1] + bytes_per_place * (places[match] - signposts[at])


def _best_window(
    signposts: Array, matches: _Matches, weights: Array, offsets: Array, seen: Array
) -> tuple[float, int, int]:
    """The worth, first place and last place of the stretch that has most of the query, close and early."""
    _estimate(signposts, matches.places, offsets)
    marks, best, best_first, best_last = matches.marks, 0.0, 0, 0
    for first in range(len(offsets)):
        covered, last, at = 0.0, first, first
        while at < len(offsets) and offsets[at] - offsets[first] <= _WINDOW_BYTES:
            if seen[marks[at]] != first + 1:
                seen[marks[at]] = first + 1
                covered += weights[marks[at]]
                last = at
            at += 1
        lateness = offsets[first] / (offsets[first] + _OPENING_BYTES)
        worth = covered * (1 - 0.1 * (offsets[last] - offsets[first]) / _WINDOW_BYTES - 0.1 * lateness)
        if worth > best:
            best, best_first, best_last = worth, first, last
    return best, matches.places[best_first], matches.places[best_last]


def _locate(
    folding_table: FoldingTable, data: Array, word_lengths: Array, folded: Folded, tokens: Tokens, spans: Array
) -> int:
    """Write the start and end of each position in code points, and return how many positions there are."""
    size = fold_into(folding_table, data, 0, len(data), folded)
    count, positions, _ = scan_into(folded.codes, ScanState(0, size, 0, 0, False), word_lengths, tokens)
    origins, byte, point = folded.origins, 0, 0
    for code in range(size + 1):
        while byte < origins[code]:
            point += data[byte] & 0xC0 != 0x80
            byte += 1
        origins[code] = point
    for token in range(count):
        if tokens.kinds[token] <= CHARACTER:
            end = tokens.ends[token]
            spans[2 * tokens.positions[token]] = origins[tokens.starts[token]]
            spans[2 * tokens.positions[token] + 1] = max(origins[end], origins[end - 1] + 1)
    return positions


_windows, _locating = Kernel(_best_window), Kernel(_locate)


class Highlighter:
    def __init__(self, lists: PostingsCache, analyzer: Analyzer, plan: Plan, pages: Array) -> None:
        """For these pages, in order."""
        self._analyzer, self._compiled = analyzer, lists.segment.compiled
        self._widths = [mark.width for mark in plan.marks]
        self._weights = np.array([mark.weight + 0.01 for mark in plan.marks])
        self._room = 0
        wanted = DocSet.of(pages, lists.segment.size)
        found, marks = [np.zeros(0, np.int64)], [0]
        for field in {BODY, OTHER}.intersection(field.field for field in plan.fields):
            lists.look_up([mark.pattern for mark in plan.marks], (field,))
            found += [
                lists.occurrences(mark.pattern, field, wanted) + OTHER_BASE * (field == OTHER) for mark in plan.marks
            ]
            marks += range(len(plan.marks))
        joined = np.concatenate(found)
        order = joined.argsort(kind="stable")
        self._bounds = [*joined.searchsorted(pages << 32, sorter=order).tolist(), len(order)]
        self._matches = _Matches(joined[order] & _POSITION, np.repeat(marks, list(map(len, found)))[order])

    def of(self, row: int, page: StoredDoc) -> tuple[Marked, Marked]:
        """The title and the snippet of the page at this place among those given."""
        matches = self._matches.between(self._bounds[row], self._bounds[row + 1])
        signposts = page.marks.astype(np.int64).ravel()
        title_end, headings_end, text_end = page.bounds
        text, other = (headings_end + 1, text_end), (text_end + 1, len(page.content))
        first_place = signposts[0] if len(signposts) else OTHER_BASE
        in_text, in_other = matches.places.searchsorted([first_place, OTHER_BASE]).tolist()
        title = page.content[:title_end]
        marked = Marked(title.decode(), _merged(self._spans(title, 0, matches.between(0, in_text))) if in_text else [])

        text_worth, text_core = self._choose(signposts, matches.between(in_text, in_other))
        other_worth, other_core = self._choose(signposts, matches.between(in_other, len(matches.places)))
        if _OTHER_SHARE * other_worth > text_worth:
            return marked, self._around(page.content, other, signposts, matches, other_core)
        if text_worth:
            return marked, self._around(page.content, text, signposts, matches, text_core)
        start, stop = text if text[1] > text[0] else other
        end = _whole_character(page.content, start + 2 * SNIPPET_BYTES, stop)
        return marked, self._cut(page.content, start, end, (start, stop), [], (0, 0))

    def _choose(self, signposts: Array, matches: _Matches) -> tuple[float, Span]:
        """The best stretch's worth, and its first and last place."""
        if not len(matches.places):
            return 0.0, (0, 0)
        scratch = np.empty(len(matches.places)), np.zeros(len(self._widths), np.int64)
        worth, first, last = _windows.form(self._compiled)(signposts, matches, self._weights, *scratch)
        return worth, (first, last)

    def _around(self, content: bytes, whole: Span, signposts: Array, matches: _Matches, chosen: Span) -> Marked:
        """The snippet that holds the chosen places, which are in the stretch `whole` of the content."""
        places, offsets = signposts.data[::2], signposts.data[1::2]
        opening = bisect_left(offsets, whole[0])
        first, last = (offsets[bisect_right(places, place) - 1] for place in chosen)
        start_mark = max(bisect_right(offsets, first - SNIPPET_BYTES // 2) - 1, opening)
        end_mark = bisect_left(offsets, last + 2 * SNIPPET_BYTES)
        start = offsets[start_mark] if start_mark > opening else whole[0]
        end = min([*offsets[end_mark : end_mark + 1], whole[1]])
        low, core_low, core_high = matches.places.searchsorted([places[start_mark], chosen[0], chosen[1] + 1]).tolist()
        spans = self._spans(content[start:end], places[start_mark], matches.between(low, len(matches.places)))
        inside = spans[core_low - low : core_high - low]
        core = inside[0][0], max(span[1] for span in inside)
        return self._cut(content, start, end, whole, _merged(spans), core)

    def _cut(self, content: bytes, start: int, end: int, whole: Span, spans: list[Span], core: Span) -> Marked:
        text = content[start:end].decode()
        size = SNIPPET_BYTES * len(text) // max(end - start, 1)
        return excerpt(text, spans, core, size, (start == whole[0], end == whole[1]), self._analyzer)

    def _spans(self, data: bytes, base: int, matches: _Matches) -> list[Span]:
        """Where the matches are in a text whose first token has the place `base`, for as far as the text goes."""
        if len(data) >= self._room:
            self._room = 2 * len(data) + 1024
            codes = MOST_CODES_PER_BYTE * self._room
            folded = Folded(np.empty(codes, np.int32), np.empty(codes, np.int32))
            self._buffers = folded, room_for(codes), np.empty(2 * codes, np.int32)
        locate = _locating.form(self._compiled)
        count = locate(self._analyzer.folding_table, np.frombuffer(data, np.uint8), _NO_CUTS, *self._buffers)
        places, marks = matches.between(0, int(matches.places.searchsorted(base + count)))
        bounds, found = self._buffers[2].data, zip((places - base).tolist(), marks.tolist(), strict=True)
        return [(bounds[2 * at], bounds[2 * min(at + self._widths[mark], count) - 1]) for at, mark in found]


def _whole_character(content: bytes, at: int, limit: int) -> int:
    following = _CONTINUATION.match(content, min(at, limit), limit)
    return following.end() if following else limit


def _merged(spans: Sequence[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
