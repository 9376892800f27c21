"""Did you mean: the query, with the words that no page has replaced by the collection's own."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from indexer.analysis.query_analyzer import Pattern, QueryAnalyzer, Word
from indexer.query.tree import Query
from indexer.ragged import Strings
from indexer.search.models import Planner
from indexer.search.searchable import Searchable
from indexer.suggest.pinyin import LONGEST_INPUT, Sounds
from indexer.suggest.vocabulary import distances

_SHORTEST = 3
_MOST_UNKNOWN = 6  # a query with more is not a misspelling of anything here


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def _replacing(words: Sequence[Word], text: str) -> _Edit:
    return _Edit(words[0].start, words[-1].start + len(words[-1].typed), text)


def _is_spelt(word: Word) -> bool:
    """Numbers, identifiers and prefixes are never spelling mistakes."""
    return word.folded.isascii() and word.folded.isalpha() and not word.pattern.prefix


class Speller:
    def __init__(self, source: Searchable, language: QueryAnalyzer, planner: Planner) -> None:
        self._source, self._doc_freq = source, planner.doc_freq
        self._sounds = Sounds(language.analyzer, planner.doc_freq, max(planner.totals.pages, 1))

    def corrected(self, query: Query) -> str | None:
        doc_freq = self._doc_freq([word.pattern for word in query.words])
        if sum(not doc_freq[word.pattern] for word in query.words) > _MOST_UNKNOWN:
            return None
        text = query.text
        edits = [edit for run in _stretches(query) for edit in (self._chinese if run[0].cjk else self._latin)(run)]
        for start, end, replacement in reversed(edits):
            text = text[:start] + replacement + text[end:]
        return text if edits else None

    def _is_known(self, word: Word) -> bool:
        return self._doc_freq([word.pattern])[word.pattern] > 0

    def _latin(self, words: list[Word]) -> Iterator[_Edit]:
        unknown = [word for word in words if not self._is_known(word)]
        if unknown and len(words) > 1 and (meant := self._pinyin(words)) and min(map(len, meant)) > 1:
            yield _replacing(words, "".join(meant))
            return
        for word in unknown:
            meant = self._pinyin([word])
            nearest = "" if meant and min(map(len, meant)) > 1 else self._nearest(word.folded)
            if nearest or meant:
                yield _replacing([word], nearest or "".join(meant))

    def _pinyin(self, words: Sequence[Word]) -> list[str]:
        letters = "".join(word.folded for word in words)
        meant = self._sounds.from_pinyin(letters) if len(letters) <= LONGEST_INPUT else []
        # Almost any letters can be read as lone characters.
        return meant if len("".join(meant)) >= 1.5 * len(meant) else []

    def _nearest(self, word: str) -> str:
        pages = self._source.spellings("near", word) if len(word) >= _SHORTEST else {}
        near = [each for each in pages if each.isalpha() and each != word]
        edits = distances(word, Strings.of([each.encode() for each in near])).tolist()
        return min(zip(edits, [-pages[each] for each in near], near, strict=True), default=(0, 0, ""))[2]

    def _chinese(self, words: list[Word]) -> Iterator[_Edit]:
        text = "".join(word.folded for word in words)
        if not 1 < len(text) <= LONGEST_INPUT:
            return
        doubtful: set[int] = set()
        at = 0
        for word in words:
            # A wrong character either makes a word that no page has, or stands alone among strangers.
            pairs = [Pattern((text[start : start + 2],)) for start in (at - 1, at) if 0 <= start < len(text) - 1]
            alone = len(word.folded) == 1 and not word.stop and not any(map(self._doc_freq(pairs).get, pairs))
            if alone or not self._is_known(word):
                doubtful.update(range(at, at + len(word.folded)))
            at += len(word.folded)
        if doubtful and (meant := self._sounds.respelt(text, doubtful)) != text:
            yield _replacing(words, meant)


def _stretches(query: Query) -> Iterator[list[Word]]:
    """Runs of CJK characters, and of plain Latin words with only spaces between them."""
    words, numbers = query.words, [0]
    for before, word in pairwise(words):
        between = query.text[before.start + len(before.typed) : word.start]
        together = before.touches(word) or (_is_spelt(before) and _is_spelt(word) and between in (" ", "'"))
        numbers.append(numbers[-1] + (not together))
    for _, numbered in groupby(zip(numbers, words, strict=False), lambda pair: pair[0]):
        run = [word for _, word in numbered]
        if run[0].cjk or _is_spelt(run[0]):
            yield run
