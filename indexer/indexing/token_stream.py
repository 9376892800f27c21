"""The first half of inversion: pages' text becomes one stream of numbered spellings.

    entry := spelling << 1 | advance        the token stands `advance` after the one before
           | -1 - position                  as if the one before stood just before that position

A spelling is a key as the page wrote it, before stemming. Text is read in runs, between characters that no token
reaches across. Most runs have been met a moment ago, so their entries are copied from a cache of recent ones,
and only the rest are folded and scanned. A scan can stop before any run and go on in an emptied stream, so its
memory does not depend on the size of a page.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from indexer.analysis.folding import (
    CLASS_SHIFT,
    DIGIT,
    HAN,
    LOWER,
    MOST_CODES_PER_BYTE,
    POINT,
    Folded,
    FoldingTable,
    fold_into,
)
from indexer.analysis.tokens import (
    CHARACTER,
    CJK_WORD,
    GAP,
    IDENTIFIER,
    LONGEST_TOKEN,
    MOST_TOKENS_PER_CODE,
    PART,
    ScanState,
    Tokens,
    room_for,
    scan_into,
)
from indexer.arrayfile import Array
from indexer.index import terms
from indexer.index.stored import OTHER_BASE, SAMPLE_INTERVAL
from indexer.index.terms import ANCHORS, BODY, FIELDS, FIRST_TAG, HEADINGS, OTHER, TAGS_PER_KIND, TITLE, URL
from indexer.kernels import Kernel, i64
from indexer.ragged import Strings, offsets

# The kind of key for each kind of token. Parts and their pieces are forms until they are stemmed.
_KEY_KINDS = (terms.SURFACE, terms.TERM, terms.SURFACE, terms.TERM, terms.CJK_WORD, terms.IDENTIFIER)

# The field that each reading of a page fills. Its texts are read in order, the title twice.
_READINGS = (TITLE, BODY, HEADINGS, BODY, OTHER, ANCHORS, URL)
_MAIN_TEXT, _OTHER_TEXT = 3, 4
_IN_RUN = np.array([byte >= 0x80 or chr(byte).isalnum() or byte in b"._+#" for byte in range(256)])
_NEWLINE = ord("\n")
_MULTIPLIER = 0x2545F4914F6CDD1D
_ENTRIES, _SPELLINGS, _MARKS = range(3)
_NEVER = 1 << 62

# What a stream can hold. `batches` ends a segment well before these, so only unusual pages reach them.
_MOST_ENTRIES = 40_000_000
_FEWEST_SLOTS, _MOST_SLOTS = 1 << 14, 1 << 21  # up to three quarters of them are used
_MOST_SPELLING_BYTES = 24 << 20

_LONGEST_RUN = 1 << 15  # bytes; a longer one is read in parts
_RUN_CODES = MOST_CODES_PER_BYTE * _LONGEST_RUN + 1
_RUN_ENTRIES = MOST_TOKENS_PER_CODE * _RUN_CODES + 1
_RUN_SPELLING_BYTES = _RUN_ENTRIES + 16 * _RUN_CODES  # a code takes up to four bytes, in up to four tokens

_RECENT_BITS = 17
_LONGEST_RECENT = 12
_RECENT = np.dtype(  # one cache line
    [("digest", "i8"), ("count", "u2"), ("words", "u2"), ("positions", "i4"), ("entries", "i4", _LONGEST_RECENT)]
)


class Texts(NamedTuple):
    """Some pages, each as six texts divided by NUL: title, headings, main text, other, anchors, address."""

    data: Array
    bounds: Array
    word_lengths: Array
    word_length_bounds: Array

    @classmethod
    def of(cls, contents: Sequence[bytes], word_lengths: Sequence[bytes]) -> "Texts":
        packed, lengths = Strings.of(contents), Strings.of(word_lengths)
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
    folding_table: FoldingTable
    folded: Folded
    tokens: Tokens


class _Place(NamedTuple):
    """Where the reading of a field stands."""

    position: int  # of the next token
    next_word: int  # the next unused word length
    due: int  # the position from which a token gets the next mark


# Where a scan stands: a page, one of its readings, a byte and a _Place; and the position of that page's main text.
_CURSOR = np.dtype(
    [(name, "i8") for name in ("page", "reading", "at", "position", "next_word", "due", "text_position")]
)


class Scanned(NamedTuple):
    """What the scan learns of each page."""

    lengths: Array  # rows of words in each field
    entry_ends: Array
    marks: Array
    mark_ends: Array


def _spell(tables: _Tables, tag: int, codes: Array, start: int, end: int) -> int:
    spelling = i64(tables.filled[_SPELLINGS])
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
    return i64(tables.slots[slot, 1])


def _append(tables: _Tables, filled: int, field: int, scanner: _Scanner, count: int) -> int:
    """Add the tokens to the stream, and return how many are words."""
    tokens, words = scanner.tokens, 0
    for token in range(count):
        kind, start = tokens.kinds[token], tokens.starts[token]
        tag = FIRST_TAG + TAGS_PER_KIND * _KEY_KINDS[kind] + field
        spelling = _number(tables, tag, scanner.folded.codes, start, min(tokens.ends[token], start + LONGEST_TOKEN))
        tables.entries[filled + token] = spelling << 1 | (kind <= CHARACTER)
        words += kind in (PART, CJK_WORD)
    return words


def _mark(tables: _Tables, field: int, scanner: _Scanner, count: int, due: int, marks: Array) -> int:
    tokens, origins = scanner.tokens, scanner.folded.origins
    for token in range(count):
        if tokens.positions[token] >= due and tokens.kinds[token] <= CHARACTER:
            code = tokens.starts[token]
            if due == 0 or code == 0 or origins[code] != origins[code - 1]:  # not inside what folds to several
                marks[tables.filled[_MARKS]] = tokens.positions[token] + (OTHER_BASE if field == OTHER else 0)
                marks[tables.filled[_MARKS] + 1] = origins[code]
                tables.filled[_MARKS] += 2
                due = tokens.positions[token] + SAMPLE_INTERVAL
    return due


def _tokens_before(tokens: Tokens, count: int, position: int) -> int:
    while count and tokens.positions[count - 1] >= position:
        count -= 1
    return count


def _take_back(
    scanner: _Scanner, stop: int, count: int, position: int, next_word: int, at: int
) -> tuple[int, int, int, int]:
    """The last four, as they were before the last word or identifier, which may go on past the codes' `stop`."""
    tokens, codes, origins = scanner.tokens, scanner.folded.codes, scanner.folded.origins
    earlier_cut = next_word
    for token in range(count - 1, -1, -1):
        kind, code, first = tokens.kinds[token], tokens.starts[token], i64(tokens.positions[token])
        earlier_cut -= kind == CJK_WORD and codes[code] >> CLASS_SHIFT == HAN
        if kind in (PART, CJK_WORD, IDENTIFIER) and code and origins[code] != origins[code - 1]:
            return _tokens_before(tokens, token, first), first, earlier_cut, i64(origins[code])
    # A word as long as all this goes by its last stretch. It must keep to one position, as snippets count them.
    kept = _tokens_before(tokens, count, position - 1)
    if kept < count and LOWER <= codes[stop - 1] >> CLASS_SHIFT <= DIGIT:
        return kept, position - 1, next_word, at
    return count, position, next_word, at


def _read_field(
    tables: _Tables,
    scanner: _Scanner,
    data: Array,
    word_lengths: Array,
    at: int,
    field: int,
    place: _Place,
    marks: Array,
) -> tuple[int, _Place, int]:
    """Read up to the next NUL, or until room runs out. Returns where it stopped, the place and the number of words."""
    position, next_word, due = place
    entries, filled, words = tables.entries, tables.filled[_ENTRIES], 0
    jumped, room = True, len(entries) - _RUN_ENTRIES
    while at < len(data) and data[np.uint64(at)] and filled <= room:
        if not _IN_RUN[data[np.uint64(at)]]:
            if data[np.uint64(at)] == _NEWLINE and field in (HEADINGS, ANCHORS):
                position, jumped = position + GAP, True
            at += 1
            continue
        if jumped:
            entries[filled], filled, jumped = -1 - position, filled + 1, False
        start, digest = at, (tables.seed + field) * _MULTIPLIER
        stop = min(len(data), start + _LONGEST_RUN)
        while at < stop and _IN_RUN[data[np.uint64(at)]]:
            digest = _mixed(digest, i64(data[np.uint64(at)]))
            at += 1
        digest = _mixed(digest, 0) | 1
        run = tables.recent[np.uint64(digest) >> np.uint64(64 - _RECENT_BITS)]
        if run.digest == digest and position + run.positions <= due:
            for entry in range(i64(run.count)):
                entries[np.uint64(filled + entry)] = run.entries[entry]
            filled, position, words = filled + run.count, position + run.positions, words + run.words
            continue
        whole = at - start < _LONGEST_RUN
        while at < len(data) and data[at] & 0xC0 == 0x80:  # inside a character
            at -= 1
        stretch = ScanState(
            0, fold_into(scanner.folding_table, data, start, at, scanner.folded), position, next_word, False
        )
        count, position, next_word = scan_into(scanner.folded.codes, stretch, word_lengths, scanner.tokens)
        if not whole:
            count, position, next_word, at = _take_back(scanner, stretch.stop, count, position, next_word, at)
        spellings = tables.filled[_SPELLINGS]
        spare_bytes = len(tables.spellings) - tables.spelling_bounds[spellings]
        if 4 * (spellings + count) > 3 * len(tables.slots) or spare_bytes < _RUN_SPELLING_BYTES:
            at, position, next_word = start, stretch.position, stretch.next_word
            break
        found = _append(tables, filled, field, scanner, count)
        if position > due:
            due = _mark(tables, field, scanner, count, due, marks)
        # How Chinese is cut depends on its surroundings.
        if whole and next_word == stretch.next_word and count <= _LONGEST_RECENT:
            run.digest, run.count, run.words, run.positions = digest, count, found, position - stretch.position
            for entry in range(count):
                run.entries[entry] = entries[filled + entry]
        filled, words = filled + count, words + found
    tables.filled[_ENTRIES] = filled
    return at, _Place(position, next_word, due), words


def _scan_pages(tables: _Tables, scanner: _Scanner, texts: Texts, cursors: Array, out: Scanned) -> bool:
    """Scan on from the one cursor, and move it. Returns False if room ran out before the end."""
    cursor = cursors[0]
    for page in range(cursor.page, len(texts.bounds) - 1):
        data = texts.data[texts.bounds[page] : texts.bounds[page + 1]]
        word_lengths = texts.word_lengths[texts.word_length_bounds[page] : texts.word_length_bounds[page + 1]]
        for reading in range(cursor.reading, len(_READINGS)):
            field, has_marks = _READINGS[reading], reading in (_MAIN_TEXT, _OTHER_TEXT)
            place = _Place(cursor.position, cursor.next_word, cursor.due if has_marks else _NEVER)
            at, place, words = _read_field(tables, scanner, data, word_lengths, cursor.at, field, place, out.marks)
            out.lengths[page, field] += words
            if at < len(data) and data[at]:
                cursor.page, cursor.reading, cursor.at = page, reading, at
                cursor.position, cursor.next_word, cursor.due = place
                return False
            if field == TITLE:
                cursor.text_position = place.position + GAP if place.position else 0
            cursor.at, cursor.next_word = (0, 0) if field in (TITLE, URL) else (at + 1, place.next_word)
            cursor.position = cursor.text_position if reading + 1 == _MAIN_TEXT else 0
            cursor.due = cursor.reading = 0
        out.entry_ends[page], out.mark_ends[page] = tables.filled[_ENTRIES], tables.filled[_MARKS]
    return True


def _move_slots(old: Array, new: Array) -> None:
    for slot in range(len(old)):
        if old[slot, 0]:
            place = _slot(new, old[slot, 0])
            new[place, 0], new[place, 1] = old[slot, 0], old[slot, 1]


_scan = Kernel(_scan_pages)
_rehash = Kernel(_move_slots)


class TokenStream:
    """When it has no more room, it is given to `spill` and then emptied. Pages keep their numbers."""

    def __init__(self, folding_table: FoldingTable, spill: Callable[["TokenStream"], None]) -> None:
        self._scanner = _Scanner(folding_table, Folded(*np.empty((2, _RUN_CODES), np.int32)), room_for(_RUN_CODES))
        self._spill = spill
        self.pages = 0
        self._page_ends: list[Array] = []
        self._tables = _Tables(  # memory that is never touched costs nothing
            filled=np.zeros(3, np.int64),
            entries=np.empty(_MOST_ENTRIES, np.int32),
            slots=np.zeros((_FEWEST_SLOTS, 2), np.int64),
            spellings=np.empty(_MOST_SPELLING_BYTES, np.uint8),
            spelling_bounds=np.zeros(_MOST_SLOTS + 1, np.int64),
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
        pages = len(texts.bounds) - 1
        marks = np.empty(2 * (MOST_CODES_PER_BYTE * len(texts.data) // SAMPLE_INTERVAL + 2 * pages), np.uint32)
        out = Scanned(
            np.zeros((pages, len(FIELDS)), np.int64), np.empty(pages, np.int64), marks, np.empty(pages, np.int64)
        )
        self._page_ends.append(out.entry_ends)
        self._tables.filled[_MARKS] = 0
        cursors = np.zeros(1, _CURSOR)
        while not _scan.compiled(self._tables, self._scanner, texts, cursors, out):
            if len(self._tables.slots) < _MOST_SLOTS:  # whatever ran out: it costs little to try this first
                self._add_slots()
            else:
                out.entry_ends[cursors["page"][0] :] = len(self.entries)
                self._spill(self)
                self._empty()
        self.pages += pages
        return out

    def _add_slots(self) -> None:
        slots = np.zeros((2 * len(self._tables.slots), 2), np.int64)
        _rehash.compiled(self._tables.slots, slots)
        self._tables = self._tables._replace(slots=slots)

    def _empty(self) -> None:
        self._tables.filled[[_ENTRIES, _SPELLINGS]] = 0
        for array in self._tables.slots, self._tables.recent, *self._page_ends:
            array[:] = 0
