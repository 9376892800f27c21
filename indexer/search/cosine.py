"""The lengths of the pages' TF x IDF vectors. They change with every commit, so they are found on first use.

The dimensions are the stems of Latin parts and the CJK words, less stop words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.folding import CLASS_SHIFT, HAN, TABLE_SIZE
from indexer.arrayfile import Array
from indexer.index.lexicon import DOC_FREQ
from indexer.index.snapshot import SegmentReader
from indexer.index.terms import BODY, CJK_WORD, TERM, key, prefix_end
from indexer.ragged import Strings, slices

_POSTINGS_AT_ONCE = 1 << 20


class Dimensions(NamedTuple):
    terms: Strings
    pages: Array  # that have each

    @classmethod
    def joined(cls, parts: Sequence["Dimensions"]) -> "Dimensions":
        terms = Strings.joined([Strings.of([]), *(part.terms for part in parts)])
        ranks, firsts = terms.ranks()
        pages = np.concatenate([np.zeros(0), *(part.pages for part in parts)])
        return cls(terms.take(firsts), np.bincount(ranks, pages, len(firsts)).astype(np.int64))

    def without(self, stop_terms: Sequence[str]) -> "Dimensions":
        stopped = _places(Strings.of([term.encode() for term in stop_terms]), self.terms) >= 0
        return Dimensions(self.terms.take(~stopped), self.pages[~stopped])


def _places(among: Strings, sought: Strings) -> Array:
    """The row of each sought string, or -1."""
    ranks, firsts = Strings.joined([among, sought]).ranks()
    rows = np.full(len(firsts), -1)
    rows[ranks[: len(among.starts)]] = np.arange(len(among.starts))
    places: Array = rows[ranks[len(among.starts) :]]
    return places


def _terms(reader: SegmentReader, analyzer: Analyzer) -> tuple[Strings, Array]:
    lexicon, low, low_word = reader.segment.lexicon, key(TERM, BODY, ""), key(CJK_WORD, BODY, "")
    keys, entries = lexicon.between(low, prefix_end(low))
    words, word_entries = lexicon.between(low_word, prefix_end(low_word))
    initials = np.array([ord(term.decode()[1]) for term in keys.tolist()], np.int64)
    latin = analyzer.folding_table.table[np.minimum(initials, TABLE_SIZE - 1)] >> CLASS_SHIFT < HAN
    return Strings.joined([keys.take(latin), words]).after(1), np.concatenate([entries[latin], word_entries])


def dimensions_of(reader: SegmentReader, analyzer: Analyzer) -> Dimensions:
    terms, entries = _terms(reader, analyzer)
    counts = [reader.frequencies(entries[some]) for some in slices(entries[:, DOC_FREQ], _POSTINGS_AT_ONCE)]
    return Dimensions(terms, np.concatenate([np.zeros(0, np.int64), *counts]))


def vector_lengths(reader: SegmentReader, analyzer: Analyzer, collection: Dimensions, pages: int) -> Array:
    """By counts, not frequencies: a page's length cancels out of the cosine."""
    terms, entries = _terms(reader, analyzer)
    doc_freq = np.append(collection.pages, 0)[_places(collection.terms, terms)]
    idf = np.where(doc_freq > 0, np.log2(max(pages, 1) / np.maximum(doc_freq, 1)), 0)
    squares = np.zeros(reader.segment.size)
    for some in slices(entries[:, DOC_FREQ], _POSTINGS_AT_ONCE):
        found, counts = reader.segment.decode(entries[some])
        squares += np.bincount(found, (counts * np.repeat(idf[some], entries[some, DOC_FREQ])) ** 2, len(squares))
    return np.where(squares > 0, np.sqrt(squares), 1)
