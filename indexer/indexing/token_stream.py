"""The first half of inversion: pages' text becomes one stream of numbered spellings.

    entry := spelling << 1 | advance        the token stands `advance` after the one before
           | -1 - position                  as if the one before stood just before that position

A spelling is a key as the page wrote it, before stemming. Text is read in runs, between characters that no token
reaches across. Most runs have been met a moment ago, so their entries are copied from a cache of recent ones,
and only the rest are folded and scanned.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.analysis.folding import MOST_CODES_PER_BYTE, POINT, Alphabet, Folded, fold_into
from indexer.analysis.tokens import (
    CHARACTER,
    GAP,
    LONGEST_TOKEN,
    MOST_TOKENS_PER_CODE,
    PART,
    WORD,
    Stretch,
    Tokens,
    room_for,
    scan_into,
)
from indexer.arrayfile import Array
from indexer.index import terms
from indexer.index.stored import OTHER_PLACE, POSITIONS_PER_MARK
from indexer.index.terms import ANCHORS, BODY, FIRST_TAG, HEADINGS, OTHER, TAGS_PER_KIND, TITLE, URL
from indexer.kernels import Kernel, wide
from indexer.ragged import Strings, offsets

# The kind of key for each kind of token. Parts and their pieces are forms until they are stemmed.
_KEY_KINDS = (terms.FORM, terms.TERM, terms.FORM, terms.TERM, terms.WORD, terms.NAME)

# A page's texts in the order given; the title is read twice.
_FIELDS = (TITLE, HEADINGS, BODY, OTHER, ANCHORS, URL)
_IN_RUN = np.array([byte >= 0x80 or chr(byte).isalnum() or byte in b"._+#" for byte in range(256)])
_NEWLINE = ord("\n")
_MULTIPLIER = 0x2545F4914F6CDD1D
_ENTRIES, _SPELLINGS, _MARKS = range(3)
_MOST_ENTRIES_PER_BYTE = MOST_CODES_PER_BYTE * MOST_TOKENS_PER_CODE
_NEVER = 1 << 62

_RECENT_BITS = 17
_LONGEST_RECENT = 12
_RECENT = np.dtype(  # one cache line
    [("digest", "i8"), ("count", "u2"), ("words", "u2"), ("positions", "i4"), ("entries", "i4", _LONGEST_RECENT)]
)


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
    recent: Array
    seed: int


class _Scanner(NamedTuple):
    alphabet: Alphabet
    folded: Folded
    tokens: Tokens


class _Place(NamedTuple):
    """Where the reading of a field stands."""

    position: int  # of the next token
    cut: int  # the next unused word length
    due: int  # the position from which a token gets the next mark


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


def _mixed(digest: int, value: int) -> int:
    return (digest ^ digest >> 29 ^ value) * _MULTIPLIER


def _number(tables: _Tables, tag: int, codes: Array, start: int, end: int) -> int:
    """Spellings, like runs, are told apart by a 63-bit hash with a secret seed, which spares comparing their text."""
    digest = (tables.seed + tag) * _MULTIPLIER
    for at in range(start, end):
        digest = _mixed(digest, codes[np.uint64(at)] & POINT)
    digest = _mixed(digest, 0) | 1
    slot = _slot(tables.slots, digest)
    if tables.slots[slot, 0] == 0:
        tables.slots[slot, 0], tables.slots[slot, 1] = digest, _spell(tables, tag, codes, start, end)
    return wide(tables.slots[slot, 1])


def _append(tables: _Tables, filled: int, field: int, scanner: _Scanner, count: int) -> int:
    """Add the tokens to the stream, and return how many are words."""
    tokens, words = scanner.tokens, 0
    for token in range(count):
        kind, start = tokens.kinds[token], tokens.starts[token]
        tag = FIRST_TAG + TAGS_PER_KIND * _KEY_KINDS[kind] + field
        spelling = _number(tables, tag, scanner.folded.codes, start, min(tokens.ends[token], start + LONGEST_TOKEN))
        tables.entries[filled + token] = spelling << 1 | (kind <= CHARACTER)
        words += kind in (PART, WORD)
    return words


def _mark(tables: _Tables, field: int, scanner: _Scanner, count: int, due: int, marks: Array) -> int:
    tokens, origins = scanner.tokens, scanner.folded.origins
    for token in range(count):
        if tokens.positions[token] >= due and tokens.kinds[token] <= CHARACTER:
            code = tokens.starts[token]
            if due == 0 or code == 0 or origins[code] != origins[code - 1]:  # not inside what folds to several
                marks[tables.filled[_MARKS]] = tokens.positions[token] + (OTHER_PLACE if field == OTHER else 0)
                marks[tables.filled[_MARKS] + 1] = origins[code]
                tables.filled[_MARKS] += 2
                due = tokens.positions[token] + POSITIONS_PER_MARK
    return due


def _read_field(
    tables: _Tables, scanner: _Scanner, data: Array, cuts: Array, at: int, field: int, place: _Place, marks: Array
) -> tuple[int, _Place, int]:
    """Read up to the next NUL. Returns where that is, or -1 for want of room; the place; and the number of words."""
    position, cut, due = place
    entries, filled, words = tables.entries, tables.filled[_ENTRIES], 0
    jumped = True
    while at < len(data) and data[np.uint64(at)]:
        if not _IN_RUN[data[np.uint64(at)]]:
            if data[np.uint64(at)] == _NEWLINE and field in (HEADINGS, ANCHORS):
                position, jumped = position + GAP, True
            at += 1
            continue
        if jumped:
            entries[filled], filled, jumped = -1 - position, filled + 1, False
        start, digest = at, (tables.seed + field) * _MULTIPLIER
        while at < len(data) and _IN_RUN[data[np.uint64(at)]]:
            digest = _mixed(digest, wide(data[np.uint64(at)]))
            at += 1
        digest = _mixed(digest, 0) | 1
        run = tables.recent[np.uint64(digest) >> np.uint64(64 - _RECENT_BITS)]
        if run.digest == digest and position + run.positions <= due:
            for entry in range(wide(run.count)):
                entries[np.uint64(filled + entry)] = run.entries[entry]
            filled, position, words = filled + run.count, position + run.positions, words + run.words
            continue
        stretch = Stretch(0, fold_into(scanner.alphabet, data, start, at, scanner.folded), position, cut, False)
        count, position, cut = scan_into(scanner.folded.codes, stretch, cuts, scanner.tokens)
        if 4 * (tables.filled[_SPELLINGS] + count) > 3 * len(tables.slots):
            return -1, place, 0
        found = _append(tables, filled, field, scanner, count)
        if position > due:
            due = _mark(tables, field, scanner, count, due, marks)
        if cut == stretch.cut and count <= _LONGEST_RECENT:  # how Chinese is cut depends on its surroundings
            run.digest, run.count, run.words, run.positions = digest, count, found, position - stretch.position
            for entry in range(count):
                run.entries[entry] = entries[filled + entry]
        filled, words = filled + count, words + found
    tables.filled[_ENTRIES] = filled
    return at, _Place(position, cut, due), words


def _scan_pages(tables: _Tables, scanner: _Scanner, texts: Texts, first: int, out: Scanned) -> int:
    """Scan pages from `first`, and return the number of the one for which there are too few slots."""
    for page in range(first, len(texts.bounds) - 1):
        data = texts.data[texts.bounds[page] : texts.bounds[page + 1]]
        cuts = texts.cuts[texts.cut_bounds[page] : texts.cut_bounds[page + 1]]
        entries, marks = tables.filled[_ENTRIES], tables.filled[_MARKS]
        start = cut = text_position = 0
        out.lengths[page] = 0
        for field in _FIELDS:
            place = _Place(text_position if field == BODY else 0, cut, 0 if field in (BODY, OTHER) else _NEVER)
            for reading in range(2 if field == TITLE else 1):
                into = BODY if reading else field
                stop, end, words = _read_field(tables, scanner, data, cuts, start, into, place, out.marks)
                if stop < 0:
                    tables.filled[_ENTRIES], tables.filled[_MARKS] = entries, marks
                    return page
                out.lengths[page, into] += words
            if field == TITLE and end.position:
                text_position = end.position + GAP
            start, cut = stop + 1, end.cut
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
    def __init__(self, alphabet: Alphabet, expected_entries: int) -> None:
        self._alphabet = alphabet
        self.pages = 0
        self._page_ends: list[Array] = []
        self._tables = _Tables(
            filled=np.zeros(3, np.int64),
            entries=np.empty(expected_entries, np.int32),
            slots=np.zeros((1, 2), np.int64),
            spellings=np.empty(0, np.uint8),
            spelling_bounds=np.zeros(1, np.int64),
            recent=np.zeros(1 << _RECENT_BITS, _RECENT),
            seed=secrets.randbits(62),
        )

    @property
    def entries(self) -> Array:
        return self._tables.entries[: self._tables.filled[_ENTRIES]]

    @property
    def page_bounds(self) -> Array:
        return np.concatenate([[0], *self._page_ends])

    @property
    def spelling_count(self) -> int:
        return int(self._tables.filled[_SPELLINGS])

    @property
    def spellings(self) -> Strings:
        bounds = self._tables.spelling_bounds[: self.spelling_count + 1]
        return Strings(self._tables.spellings[: bounds[-1]], bounds[:-1], np.diff(bounds))

    def add(self, texts: Texts) -> Scanned:
        pages, used = len(texts.bounds) - 1, len(self.entries)
        room = MOST_CODES_PER_BYTE * int(np.diff(texts.bounds).max()) + 1
        scanner = _Scanner(self._alphabet, Folded(np.empty(room, np.int32), np.empty(room, np.int32)), room_for(room))
        marks = np.empty(2 * (MOST_CODES_PER_BYTE * len(texts.data) // POSITIONS_PER_MARK + 2 * pages), np.uint32)
        out = Scanned(
            np.empty((pages, len(_FIELDS)), np.int64), np.empty(pages, np.int64), marks, np.empty(pages, np.int64)
        )
        needed = used + 2 * _MOST_ENTRIES_PER_BYTE * len(texts.data)  # a title is read twice
        if needed > len(self._tables.entries):
            self._tables = self._tables._replace(entries=_grown(self._tables.entries, used, used + needed))
        self._tables.filled[_MARKS] = 0
        page = 0
        while (page := _scan.compiled(self._tables, scanner, texts, page, out)) < pages:
            self._add_slots()
        self._page_ends.append(out.entry_ends)
        self.pages += pages
        return out

    def _add_slots(self) -> None:
        tables = self._tables
        size = max(1 << 14, 2 * len(tables.slots))
        slots = np.zeros((size, 2), np.int64)
        _rehash.compiled(tables.slots, slots)
        self._tables = tables._replace(
            slots=slots,
            spellings=_grown(tables.spellings, len(self.spellings.data), size * (4 * LONGEST_TOKEN + 1)),
            spelling_bounds=_grown(tables.spelling_bounds, self.spelling_count + 1, size + 1),
        )
