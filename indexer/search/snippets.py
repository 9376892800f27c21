"""Snippets: the passage that best covers the query, with the matches marked.

The index already knows where the matches are, so only the few hundred bytes around them are read again.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.kernels import Kernel
from indexer.search.excerpts import Marked, excerpt
from indexer.search.lists import Lists
from indexer.search.plan import Plan
from indexer.search.results import Span
from indexer.segments.stored import OTHER_PLACE, POSITIONS_PER_MARK, StoredPage
from indexer.segments.terms import BODY, OTHER
from indexer.text.analysis import Analysis
from indexer.text.folding import MOST_CODES_PER_BYTE, Alphabet, Folded, fold_into
from indexer.text.tokens import CHARACTER, Stretch, Tokens, room_for, scan_into

SNIPPET_BYTES = 240  # about two lines, in English and in Chinese
_WINDOW_BYTES = 180
_OPENING_BYTES = 2000  # where a page usually says what it is about
_NO_CUTS = np.zeros(0, np.uint8)
_POSITION = (1 << 32) - 1
_CONTINUATION = re.compile(rb"[\x80-\xbf]*")


class _Matches(NamedTuple):
    """In order of place, which is a position in the body, or OTHER_PLACE plus one in the other text."""

    places: Array
    marks: Array  # which of the plan's marks each is


def _best_window(offsets: Array, marks: Array, weights: Array, seen: Array) -> tuple[float, int, int]:
    """The worth, first match and last match of the stretch that has most of the query, close and early."""
    best, best_first, best_last = 0.0, 0, 0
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
    return best, best_first, best_last


def _locate(alphabet: Alphabet, data: Array, cuts: Array, folded: Folded, tokens: Tokens, spans: Array) -> int:
    """Write the start and end of each position in code points, and return how many positions there are."""
    size = fold_into(alphabet, data, 0, len(data), folded)
    count, positions, _ = scan_into(folded.codes, Stretch(0, size, 0, 0, False), cuts, tokens)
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
    def __init__(self, lists: Lists, analysis: Analysis, plan: Plan, pages: Array) -> None:
        """For these pages, in order."""
        self._analysis, self._compiled = analysis, lists.segment.compiled
        self._widths = [mark.width for mark in plan.marks]
        self._weights = np.array([mark.weight + 0.01 for mark in plan.marks])
        self._room = 0
        wanted = np.zeros(lists.segment.size, bool)
        wanted[pages] = True
        found, marks = [np.zeros(0, np.int64)], [0]
        for field in {BODY, OTHER}.intersection(field.field for field in plan.fields):
            lists.look_up([mark.pattern for mark in plan.marks], (field,))
            found += [
                lists.occurrences(mark.pattern, field, wanted) + OTHER_PLACE * (field == OTHER) for mark in plan.marks
            ]
            marks += range(len(plan.marks))
        joined = np.concatenate(found)
        order = joined.argsort(kind="stable")
        self._bounds = [*joined.searchsorted(pages << 32, sorter=order).tolist(), len(order)]
        self._matches = _Matches(joined[order] & _POSITION, np.repeat(marks, list(map(len, found)))[order])

    def of(self, row: int, page: StoredPage) -> tuple[Marked, Marked]:
        """The title and the snippet of the page at this place among those given."""
        rows = slice(self._bounds[row], self._bounds[row + 1])
        matches = _Matches(self._matches.places[rows], self._matches.marks[rows])
        places, offsets = page.marks.T.tolist()
        title_end, headings_end, text_end = page.bounds
        in_text, in_other = matches.places.searchsorted([places[0] if places else OTHER_PLACE, OTHER_PLACE]).tolist()
        title = page.content[:title_end]
        marked_title = Marked(title.decode(), _merged(self._spans(title, 0, matches, 0, in_text)[0]) if in_text else [])

        stretch = (headings_end + 1, text_end) if text_end > headings_end + 1 else (text_end + 1, len(page.content))
        best, chosen = 0.0, (0, 0)
        # The other text is shown only when it has clearly more of the query.
        for start, stop, share in (in_text, in_other, 1.0), (in_other, len(matches.places), 0.8):
            if stop > start:
                near = np.interp(matches.places[start:stop], *_with_ends(places, offsets, text_end, len(page.content)))
                seen = np.zeros(len(self._widths), np.int64)
                worth, first, last = _windows.form(self._compiled)(near, matches.marks[start:stop], self._weights, seen)
                if worth * share > best:
                    best, chosen = worth * share, (start + first, start + last)
                    stretch = (headings_end + 1, text_end) if start < in_other else (text_end + 1, len(page.content))
        if not best:
            end = _whole_character(page.content, stretch[0] + 2 * SNIPPET_BYTES, stretch[1])
            return marked_title, self._cut(page.content, stretch[0], end, stretch, [], (0, 0))

        first_place, last_place = (int(matches.places[each]) for each in chosen)
        opening = bisect_left(offsets, stretch[0])
        mark = bisect_right(places, first_place) - 1
        start_mark = max(bisect_right(offsets, offsets[mark] - SNIPPET_BYTES // 2) - 1, opening)
        end_mark = bisect_left(offsets, offsets[bisect_right(places, last_place) - 1] + 2 * SNIPPET_BYTES)
        start = offsets[start_mark] if start_mark > opening else stretch[0]
        end = min([*offsets[end_mark : end_mark + 1], stretch[1]])
        low = int(matches.places.searchsorted(places[start_mark]))
        spans, rows_found = self._spans(page.content[start:end], places[start_mark], matches, low, len(matches.places))
        inside = [span for span, found in zip(spans, rows_found, strict=True) if chosen[0] <= found <= chosen[1]]
        core = inside[0][0], max(span[1] for span in inside)
        return marked_title, self._cut(page.content, start, end, stretch, _merged(spans), core)

    def _cut(self, content: bytes, start: int, end: int, whole: Span, spans: list[Span], core: Span) -> Marked:
        text = content[start:end].decode()
        size = SNIPPET_BYTES * len(text) // max(end - start, 1)
        return excerpt(text, spans, core, size, (start == whole[0], end == whole[1]), self._analysis)

    def _spans(self, data: bytes, base: int, matches: _Matches, low: int, high: int) -> tuple[list[Span], range]:
        """Where some matches are in a text whose first token has the place `base`, and which those are."""
        if len(data) >= self._room:
            self._room = 2 * len(data) + 1024
            codes = MOST_CODES_PER_BYTE * self._room
            folded = Folded(np.empty(codes, np.int32), np.empty(codes, np.int32))
            self._buffers = folded, room_for(codes), np.empty(2 * codes, np.int32)
        locate = _locating.form(self._compiled)
        count = locate(self._analysis.alphabet, np.frombuffer(data, np.uint8), _NO_CUTS, *self._buffers)
        high = min(high, int(matches.places.searchsorted(base + count)))
        bounds = self._buffers[2].data
        found = zip((matches.places[low:high] - base).tolist(), matches.marks[low:high].tolist(), strict=True)
        spans = [(bounds[2 * at], bounds[2 * min(at + self._widths[mark], count) - 1]) for at, mark in found]
        return spans, range(low, high)


def _with_ends(places: list[int], offsets: list[int], text_end: int, end: int) -> tuple[list[int], list[int]]:
    """Marks for the ends of both texts too, so that every position lies between two."""
    split = bisect_left(places, OTHER_PLACE)
    after_text, after_other = (places[at - 1] + POSITIONS_PER_MARK for at in (split, len(places)))
    text = [after_text] if split else []
    return (
        [*places[:split], *text, *places[split:], after_other + 1],
        [*offsets[:split], *[text_end] * len(text), *offsets[split:], end],
    )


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
