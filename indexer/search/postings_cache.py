"""Looking up one query's patterns in one segment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.analysis.query_analyzer import Pattern
from indexer.analysis.stemming import stem
from indexer.arrayfile import Array
from indexer.checkpoint import checkpoint
from indexer.index import phrases
from indexer.index.lexicon import DOC_FREQ, ENTRY
from indexer.index.postings import DocSet
from indexer.index.snapshot import SegmentReader
from indexer.index.terms import IDENTIFIER, SURFACE, TAGS, TERM, key, prefix_end
from indexer.query.errors import refusal
from indexer.query.limits import MOST_EXPANSIONS
from indexer.ragged import sums

_MOST_KEPT = 4_000_000  # postings, so that a long query's memory is bounded
_MOST_MASKS = 16
_NONE = np.zeros(0, np.int64)

Fields = tuple[int, ...]


class Postings(NamedTuple):
    """A pattern's pages in each of some fields, one field after another. Deleted pages are among them."""

    sizes: Array
    pages: Array
    counts: Array


class PostingsCache:
    def __init__(self, reader: SegmentReader) -> None:
        self.reader = reader
        self.segment = reader.segment
        self._entries: dict[tuple[Pattern, Fields], Array] = {}
        self._postings: dict[tuple[Pattern, Fields], Postings] = {}
        self._masks: dict[tuple[Pattern, Fields], Array] = {}
        self._kept = 0
        self._expansions: dict[int, dict[Pattern, int]] = {}

    def look_up(self, patterns: Sequence[Pattern], fields: Fields) -> None:
        """Many at once cost little more than one."""
        new = [pattern for pattern in patterns if (pattern, fields) not in self._entries]
        keys = [TAGS[each.kind][field] + text.encode() for each in new for field in fields for text in each.texts]
        entries, start = self.segment.lexicon.find(keys) if keys else _NONE, 0
        for pattern in new:
            self._entries[pattern, fields] = entries[start : (start := start + len(fields) * len(pattern.texts))]

    def entries(self, pattern: Pattern, fields: Fields) -> Array:
        """For each field, an entry for each of the pattern's terms."""
        if (pattern, fields) not in self._entries:
            self.look_up([pattern], fields)
        return self._entries[pattern, fields]

    def frequencies(self, patterns: Sequence[Pattern], fields: Fields) -> Array:
        """For each pattern, how many live pages have it in each field."""
        self.look_up(patterns, fields)
        found = np.empty((len(patterns), len(fields)), np.int64)
        for row, pattern in enumerate(patterns):
            if self.reader.has_deletions:
                sizes, pages, _ = self.postings(pattern, fields)
                found[row] = sums(self.reader.live[pages], sizes)
            elif pattern.prefix or len(pattern.texts) > 1:
                found[row] = self.postings(pattern, fields).sizes
            else:
                found[row] = self._entries[pattern, fields][:, DOC_FREQ]
        return found

    def postings(self, pattern: Pattern, fields: Fields) -> Postings:
        found = self._postings.get((pattern, fields))
        if found is None:
            checkpoint()
            found = self._read(pattern, fields)
            self._kept += len(found.pages)
            if self._kept < _MOST_KEPT:
                self._postings[pattern, fields] = found
        return found

    def mask(self, pattern: Pattern, fields: Fields) -> Array:
        """Not to be changed: it may be given out again."""
        mask = self._masks.get((pattern, fields))
        if mask is None:
            mask = np.zeros(self.segment.size, bool)
            mask[self.postings(pattern, fields).pages] = True
            if len(self._masks) < _MOST_MASKS:
                self._masks[pattern, fields] = mask
        return mask

    def occurrences(self, pattern: Pattern, field: int, wanted: DocSet) -> Array:
        """`page << 32 | position` wherever the pattern starts in the wanted pages, in order."""
        checkpoint()
        if pattern.prefix:
            return self._prefix_occurrences(pattern, field, wanted)
        entries = self.entries(pattern, (field,))
        if not entries[:, DOC_FREQ].all():
            return _NONE
        starts = self.segment.occurrences(entries[:1], wanted)
        for term, offset in enumerate(pattern.offsets[1:], 1):
            others = self.segment.occurrences(entries[term : term + 1], wanted) if len(starts) else _NONE
            starts = starts[self.segment.followed(starts, others, offset, offset)]
        return starts

    def _read(self, pattern: Pattern, fields: Fields) -> Postings:
        if pattern.prefix:
            each = [self._begun(pattern, field) for field in fields]
        elif len(pattern.texts) > 1:
            rows = self.entries(pattern, fields).reshape(len(fields), -1, ENTRY)
            each = [self._in_a_row(pattern, field, entries) for field, entries in zip(fields, rows, strict=True)]
        else:
            entries = self.entries(pattern, fields)
            return Postings(entries[:, DOC_FREQ].copy(), *self.segment.decode(entries))
        pages, counts = zip(*each, strict=True)
        return Postings(np.array(list(map(len, pages))), np.concatenate(pages), np.concatenate(counts))

    def _in_a_row(self, pattern: Pattern, field: int, entries: Array) -> tuple[Array, Array]:
        if not entries[:, DOC_FREQ].all():
            return _NONE, _NONE
        if self.segment.compiled:
            return phrases.in_a_row.compiled(self.segment.streams, entries, np.array(pattern.offsets))
        having_all = np.bincount(self.segment.decode(entries)[0], minlength=self.segment.size) == len(entries)
        return np.unique(self.occurrences(pattern, field, DocSet.where(having_all)) >> 32, return_counts=True)

    def _expand(self, pattern: Pattern, field: int) -> tuple[Array, list[str], Array]:
        """Entries of the keys that begin so; spellings that begin so while their stems do not; their entries."""
        text, lexicon = pattern.texts[0], self.segment.lexicon
        low, low_form = key(pattern.kind, field, text), key(SURFACE, field, text)
        checkpoint()
        expansions = self._expansions.setdefault(field, {})
        expansions[pattern] = lexicon.at_least(low, prefix_end(low))
        if expansions[pattern] > MOST_EXPANSIONS:
            raise refusal("prefix_too_short", prefix=text, limit=MOST_EXPANSIONS)
        if sum(expansions.values()) > MOST_EXPANSIONS:
            raise refusal("too_costly")
        entries = lexicon.between(low, prefix_end(low))[1]
        if pattern.kind == IDENTIFIER:
            return entries, [], entries[:0]
        keys, form_entries = lexicon.between(low_form, prefix_end(low_form))
        forms = [form.decode() for form in keys.after(1).tolist()]
        rows = [row for row, form in enumerate(forms) if not stem(form).startswith(text)]
        return entries, [forms[row] for row in rows], form_entries[rows]

    def _begun(self, pattern: Pattern, field: int) -> tuple[Array, Array]:
        entries, _, form_entries = self._expand(pattern, field)
        pages, counts = self.segment.decode(np.concatenate([entries, form_entries]))
        distinct, places = np.unique(pages, return_inverse=True)
        return distinct, np.bincount(places, counts).astype(np.int64)

    def _prefix_occurrences(self, pattern: Pattern, field: int, wanted: DocSet) -> Array:
        if pattern.kind == IDENTIFIER:  # names have no positions: go by the parts that were typed whole
            *whole, last = pattern.texts[0].lstrip("_").replace("_", ".").split(".")
            parts = tuple(map(stem, filter(None, whole)))
            stand_in = Pattern(parts, tuple(range(len(parts)))) if parts else Pattern((last,), prefix=True)
            return self.occurrences(stand_in, field, wanted)
        entries, forms, _ = self._expand(pattern, field)
        if forms:
            stems = self.segment.lexicon.find([key(TERM, field, each) for each in set(map(stem, forms))])
            entries = np.concatenate([entries, stems])
        return np.unique(self.segment.occurrences(entries, wanted))
