"""Did you mean: the query, with the words that no page has replaced by the collection's own."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from indexer.analysis.analyzer import Analyzer
from indexer.query.rewrite import Query, QueryWord
from indexer.query.tree import Prefix, Term
from indexer.ragged import Strings
from indexer.suggest.pinyin import LONGEST_INPUT, DocFreqs, PinyinDecoder
from indexer.suggest.vocabulary import ExpandWord, distances

_SHORTEST = 3
_MOST_UNKNOWN = 6  # a query with more is not a misspelling of anything here


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def _replacing(words: Sequence[QueryWord], text: str) -> _Edit:
    return _Edit(words[0].start, words[-1].end, text)


def _can_be_misspelt(word: QueryWord) -> bool:
    """Numbers, identifiers and prefixes are never spelling mistakes."""
    return word.folded.isascii() and word.folded.isalpha() and not isinstance(word.leaf, Prefix)


class Speller:
    def __init__(self, analyzer: Analyzer, doc_freqs: DocFreqs, expand_word: ExpandWord, pages: int) -> None:
        self._doc_freqs, self._expand_word = doc_freqs, expand_word
        self.sure = False  # whether the last offer is safe to apply unasked to a query that has no hits
        self._pinyin_decoder = PinyinDecoder(analyzer, doc_freqs, max(pages, 1))

    def corrected(self, query: Query) -> str | None:
        doc_freqs = self._doc_freqs([word.leaf for word in query.words])
        unknown = sum(not doc_freqs[word.leaf] for word in query.words)
        if unknown > _MOST_UNKNOWN or not (unknown or any(word.cjk and len(word.folded) == 1 for word in query.words)):
            return None
        text = query.text
        edits = [edit for run in _runs(query) for edit in (self._chinese if run[0].cjk else self._latin)(run)]
        for start, end, replacement in reversed(edits):
            text = text[:start] + replacement + text[end:]
        return text if edits else None

    def _is_known(self, word: QueryWord) -> bool:
        return self._doc_freqs([word.leaf])[word.leaf] > 0

    def _latin(self, words: list[QueryWord]) -> Iterator[_Edit]:
        unknown = [word for word in words if not self._is_known(word)]
        if unknown and len(words) > 1 and (meant := self._pinyin(words)) and min(map(len, meant)) > 1:
            yield _replacing(words, "".join(meant))
            return
        for word in unknown:
            meant = self._pinyin([word])
            nearest = "" if meant and min(map(len, meant)) > 1 else self._nearest(word.folded)
            if nearest or meant:
                yield _replacing([word], nearest or "".join(meant))

    def _pinyin(self, words: Sequence[QueryWord]) -> list[str]:
        letters = "".join(word.folded for word in words)
        meant = self._pinyin_decoder.from_pinyin(letters) if len(letters) <= LONGEST_INPUT else []
        # Almost any letters can be read as lone characters.
        return meant if len("".join(meant)) >= 1.5 * len(meant) else []

    def _nearest(self, word: str) -> str:
        pages = self._expand_word(word, "fuzzy") if len(word) >= _SHORTEST else {}
        near = [each for each in pages if each.isalpha() and each != word]
        edits = distances(word, Strings.of([each.encode() for each in near])).tolist()
        return min(zip(edits, [-pages[each] for each in near], near, strict=True), default=(0, 0, ""))[2]

    def _chinese(self, words: list[QueryWord]) -> Iterator[_Edit]:
        text = "".join(word.folded for word in words)
        if not 1 < len(text) <= LONGEST_INPUT:
            return
        doubtful: set[int] = set()
        at = 0
        for word in words:
            # A wrong character either makes a word that no page has, or stands alone among strangers.
            pairs = [Term(text[start : start + 2]) for start in (at - 1, at) if 0 <= start < len(text) - 1]
            alone = len(word.folded) == 1 and not word.stop and not any(map(self._doc_freqs(pairs).get, pairs))
            if alone or not self._is_known(word):
                doubtful.update(range(at, at + len(word.folded)))
            at += len(word.folded)
        if doubtful and (meant := self._pinyin_decoder.respelt(text, doubtful)) != text:
            yield _replacing(words, meant)


def _runs(query: Query) -> Iterator[list[QueryWord]]:
    """Runs of CJK characters, and of plain Latin words with only spaces between them."""
    words, numbers = query.words, [0]
    for before, word in pairwise(words):
        between = query.text[before.end : word.start]
        together = before.touches(word) or (
            _can_be_misspelt(before) and _can_be_misspelt(word) and between in (" ", "'")
        )
        numbers.append(numbers[-1] + (not together))
    for _, numbered in groupby(zip(numbers, words, strict=False), lambda pair: pair[0]):
        run = [word for _, word in numbered]
        if run[0].cjk or _can_be_misspelt(run[0]):
            yield run
