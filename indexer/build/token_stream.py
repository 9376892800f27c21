"""The first half of inversion: pages' text becomes one stream of numbered spellings.

    entry := spelling << 1 | advance        the token stands `advance` after the one before
           | -1 - position                  the next token stands there

A spelling is a key as the page wrote it, before stemming.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.kernels import Kernel, wide
from indexer.ragged import Strings, offsets
from indexer.segments import terms
from indexer.segments.stored import OTHER_PLACE, POSITIONS_PER_MARK
from indexer.segments.terms import ANCHORS, BODY, FIRST_TAG, HEADINGS, OTHER, TAGS_PER_KIND, TITLE, URL
from indexer.text.folding import MOST_CODES_PER_BYTE, POINT, Alphabet, Folded, fold_into
from indexer.text.tokens import CHARACTER, GAP, LONGEST_TOKEN, PAIR, PART, WORD, Stretch, Tokens, room_for, scan_into

# The kind of key for each kind of token. Parts and their pieces are forms until they are stemmed.
_KEY_KINDS = (terms.FORM, terms.TERM, terms.FORM, terms.TERM, terms.WORD, terms.NAME)

# A page's texts in the order given; the title is read twice.
_FIELDS = (TITLE, HEADINGS, BODY, OTHER, ANCHORS, URL)
_MULTIPLIER = 0x2545F4914F6CDD1D
_ENTRIES, _SPELLINGS, _MARKS = range(3)


class Texts(NamedTuple):
    """Some pages, each as six texts divided by NUL: title, headings, main text, other, anchors, address."""

    data: Array
    bounds: Array
    cuts: Array
    cut_bounds: Array

    @classmethod
    def of(cls, contents: Sequence[bytes], cuts: Sequence[bytes]) -> "Texts":
        packed, lengths = Strings.of(contents), Strings.of(cuts)
        return cls(packed.data, offsets(packed.lengths), lengths.data, offsets(lengths.lengths))


class _Tables(NamedTuple):
    filled: Array  # entries, spellings and marks so far
    entries: Array
    slots: Array  # open addressing, rows of (hash, spelling)
    spellings: Array
    spelling_bounds: Array
    seed: int


class Scanned(NamedTuple):
    """What the scan learns of each page."""

    lengths: Array  # rows of words in each field
    entry_ends: Array
    marks: Array
    mark_ends: Array


def _spell(tables: _Tables, tag: int, codes: Array, start: int, end: int) -> int:
    spelling = wide(tables.filled[_SPELLINGS])
    out, at = tables.spellings, tables.spelling_bounds[spelling]
    out[at] = tag
    at += 1
    for index in range(start, end):
        point = codes[index] & POINT
        more = 0 if point < 0x80 else 1 if point < 0x800 else 2 if point < 0x10000 else 3
        out[at] = (point >> 6 * more | 0xFF80 >> more) & 0xFF if more else point
        for byte in range(1, more + 1):
            out[at + byte] = 0x80 | point >> 6 * (more - byte) & 0x3F
        at += more + 1
    tables.spelling_bounds[spelling + 1] = at
    tables.filled[_SPELLINGS] += 1
    return spelling


def _slot(slots: Array, digest: int) -> int:
    slot = digest >> 20 & len(slots) - 1
    while slots[slot, 0] != digest and slots[slot, 0] != 0:
        slot = slot + 1 & len(slots) - 1
    return slot


def _number(tables: _Tables, tag: int, codes: Array, start: int, end: int) -> int:
    """Spellings are told apart by a 63-bit hash with a secret seed, which spares a cache miss for each token."""
    digest = (tables.seed + tag) * _MULTIPLIER
    for at in range(start, end):
        digest = (digest ^ digest >> 29 ^ codes[np.uint64(at)] & POINT) * _MULTIPLIER
    digest = (digest ^ digest >> 32) * _MULTIPLIER | 1
    slot = _slot(tables.slots, digest)
    if tables.slots[slot, 0] == 0:
        tables.slots[slot, 0], tables.slots[slot, 1] = digest, _spell(tables, tag, codes, start, end)
    return wide(tables.slots[slot, 1])


def _append(tables: _Tables, field: int, codes: Array, tokens: Tokens, count: int) -> int:
    """Add the tokens to the stream, and return how many are words."""
    filled, position, words = tables.filled[_ENTRIES], -2, 0
    for token in range(count):
        kind, start = tokens.kinds[token], tokens.starts[token]
        advance = tokens.positions[token] - position if kind <= PAIR else 0
        position += advance
        if advance > 1:
            tables.entries[filled] = -1 - position
            filled, advance = filled + 1, 0
        tag = FIRST_TAG + TAGS_PER_KIND * _KEY_KINDS[kind] + field
        spelling = _number(tables, tag, codes, start, min(tokens.ends[token], start + LONGEST_TOKEN))
        tables.entries[filled] = spelling << 1 | advance
        filled += 1
        words += kind in (PART, WORD)
    tables.filled[_ENTRIES] = filled
    return words


def _mark(tables: _Tables, base: int, origins: Array, tokens: Tokens, count: int, start: int, marks: Array) -> None:
    due = 0
    for token in range(count):
        if tokens.positions[token] >= due and tokens.kinds[token] <= CHARACTER:
            code = tokens.starts[token]
            if due == 0 or origins[code] != origins[code - 1]:  # not inside a character that folds to several
                marks[tables.filled[_MARKS]] = base + tokens.positions[token]
                marks[tables.filled[_MARKS] + 1] = origins[code] - start
                tables.filled[_MARKS] += 2
                due = tokens.positions[token] + POSITIONS_PER_MARK


def _has_room(tables: _Tables, tokens: int) -> bool:
    spellings = tables.filled[_SPELLINGS] + tokens
    return bool(tables.filled[_ENTRIES] + 2 * tokens <= len(tables.entries) and 4 * spellings <= 3 * len(tables.slots))


def _scan_pages(
    alphabet: Alphabet, texts: Texts, first: int, tables: _Tables, folded: Folded, tokens: Tokens, out: Scanned
) -> int:
    """Scan pages from `first`, and return the number of the one for which the tables have no room."""
    codes = folded.codes
    for page in range(first, len(texts.bounds) - 1):
        size = fold_into(alphabet, texts.data, texts.bounds[page], texts.bounds[page + 1], folded)
        cuts = texts.cuts[texts.cut_bounds[page] : texts.cut_bounds[page + 1]]
        entries, marks = tables.filled[_ENTRIES], tables.filled[_MARKS]
        start = cut = text_position = 0
        out.lengths[page] = 0
        for field in _FIELDS:
            stop = start
            while stop < size and codes[np.uint64(stop)]:
                stop += 1
            stretch = Stretch(start, stop, text_position if field == BODY else 0, cut, field in (HEADINGS, ANCHORS))
            count, position, cut = scan_into(codes, stretch, cuts, tokens)
            if not _has_room(tables, 2 * count if field == TITLE else count):
                tables.filled[_ENTRIES], tables.filled[_MARKS] = entries, marks
                return page
            for reading in range(2 if field == TITLE else 1):
                into = BODY if reading else field
                out.lengths[page, into] += _append(tables, into, codes, tokens, count)
            if field == TITLE:
                text_position = position + GAP if position else 0
            elif field in (BODY, OTHER):
                base = OTHER_PLACE if field == OTHER else 0
                _mark(tables, base, folded.origins, tokens, count, texts.bounds[page], out.marks)
            start = min(stop + 1, size)
        out.entry_ends[page], out.mark_ends[page] = tables.filled[_ENTRIES], tables.filled[_MARKS]
    return len(texts.bounds) - 1


def _move_slots(old: Array, new: Array) -> None:
    for slot in range(len(old)):
        if old[slot, 0]:
            place = _slot(new, old[slot, 0])
            new[place, 0], new[place, 1] = old[slot, 0], old[slot, 1]


_scan = Kernel(_scan_pages)
_rehash = Kernel(_move_slots)


def _grown(array: Array, used: int, size: int) -> Array:
    """Memory that is never touched costs nothing, so only what is used is copied."""
    grown = np.empty(size, array.dtype)
    grown[:used] = array[:used]
    return grown


class TokenStream:
    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self._page_ends: list[Array] = []
        self._tables = _Tables(
            filled=np.zeros(3, np.int64),
            entries=np.empty(1 << 12, np.int32),
            slots=np.zeros((1, 2), np.int64),
            spellings=np.empty(0, np.uint8),
            spelling_bounds=np.zeros(1, np.int64),
            seed=secrets.randbits(62),
        )

    @property
    def entries(self) -> Array:
        return self._tables.entries[: self._tables.filled[_ENTRIES]]

    @property
    def page_ends(self) -> Array:
        return np.concatenate(self._page_ends)

    @property
    def spelling_count(self) -> int:
        return int(self._tables.filled[_SPELLINGS])

    @property
    def spellings(self) -> Strings:
        bounds = self._tables.spelling_bounds[: self.spelling_count + 1]
        return Strings(self._tables.spellings[: bounds[-1]], bounds[:-1], np.diff(bounds))

    def add(self, texts: Texts) -> Scanned:
        pages = len(texts.bounds) - 1
        room = MOST_CODES_PER_BYTE * int(np.diff(texts.bounds).max()) + 1
        folded, tokens = Folded(np.empty(room, np.int32), np.empty(room, np.int32)), room_for(room)
        marks = np.empty(2 * (MOST_CODES_PER_BYTE * len(texts.data) // POSITIONS_PER_MARK + 2 * pages), np.uint32)
        out = Scanned(
            np.empty((pages, len(_FIELDS)), np.int64), np.empty(pages, np.int64), marks, np.empty(pages, np.int64)
        )
        self._tables.filled[_MARKS] = 0
        page = 0
        while (page := _scan.compiled(self._alphabet, texts, page, self._tables, folded, tokens, out)) < pages:
            self._grow(int(texts.bounds[page + 1] - texts.bounds[page]))
        self._page_ends.append(out.entry_ends)
        return out

    def _grow(self, page_bytes: int) -> None:
        tables, used = self._tables, len(self.entries)
        # A byte yields at most a few tokens, each of at most two entries.
        if used + 16 * page_bytes > len(tables.entries):
            self._tables = tables._replace(entries=_grown(tables.entries, used, 2 * used + 16 * page_bytes))
            return
        size = max(1 << 10, 2 * len(tables.slots))
        slots = np.zeros((size, 2), np.int64)
        _rehash.compiled(tables.slots, slots)
        self._tables = tables._replace(
            slots=slots,
            spellings=_grown(tables.spellings, len(self.spellings.data), size * (4 * LONGEST_TOKEN + 1)),
            spelling_bounds=_grown(tables.spelling_bounds, self.spelling_count + 1, size + 1),
        )
