"""A query's words, and the patterns of index terms that stand for them."""

import re
from collections.abc import Sequence, Set
from functools import cached_property
from typing import NamedTuple

from indexer.analysis import tokens
from indexer.analysis.analyzer import Analyzer
from indexer.analysis.folding import fold, text_of
from indexer.analysis.stemming import stem
from indexer.analysis.stop_words import STOP_WORDS
from indexer.analysis.tokens import LONGEST_TOKEN
from indexer.analysis.trie import cost_of
from indexer.index.terms import TERM

_MEMBER = re.compile(r"(?<=\w)\.(?=[^\W\d])")


class Pattern(NamedTuple):
    """Terms that a page must have at these offsets from each other. Only TERM keys can be several."""

    texts: tuple[str, ...]
    offsets: tuple[int, ...] = (0,)
    kind: int = TERM
    prefix: bool = False


class Word(NamedTuple):
    typed: str
    start: int  # of `typed` in the query
    folded: str
    units: tuple[str, ...]  # one for each position: stems, or CJK characters
    pattern: Pattern
    stop: bool
    cjk: bool = False

    def touches(self, following: "Word") -> bool:
        """Whether the two are one run of CJK characters."""
        return self.cjk and following.cjk and self.start + len(self.typed) >= following.start


def in_a_row(words: Sequence[Word]) -> Pattern:
    """CJK characters go by overlapping pairs, which makes no assumption about how the page was cut."""
    texts: list[str] = []
    offsets: list[int] = []
    position = 0
    for units, cjk in runs(words):
        covering = pairs_of(units) if cjk and len(units) > 1 else units
        texts += covering
        offsets += range(position, position + len(covering))
        position += len(units)
    return Pattern(tuple(texts), tuple(offsets))


def runs(words: Sequence[Word]) -> list[tuple[list[str], bool]]:
    """The units of each word, with touching CJK words taken together."""
    found: list[tuple[list[str], bool]] = []
    for index, word in enumerate(words):
        if index and words[index - 1].touches(word):
            found[-1][0].extend(word.units)
        else:
            found.append((list(word.units), word.cjk))
    return found


def pairs_of(characters: Sequence[str]) -> list[str]:
    return [characters[at] + characters[at + 1] for at in range(len(characters) - 1)]


def without_stop_words(words: Sequence[Word]) -> Sequence[Word]:
    """Less stop words, unless there are no others."""
    return [word for word in words if not word.stop] or words


class QueryAnalyzer:
    """Reads a query's words just as the indexer read the pages'."""

    def __init__(self, analyzer: Analyzer, stop_words: Sequence[str] | None) -> None:
        self.analyzer = analyzer
        self.stop_words = STOP_WORDS if stop_words is None else frozenset(map(analyzer.fold, stop_words))

    @cached_property
    def stop_terms(self) -> tuple[str, ...]:
        return tuple(sorted(set(map(stem, self.stop_words))))

    def words(self, text: str, start: int = 0) -> list[Word]:
        if text.isascii() and text.isalnum():
            return [self._part(text, start, text.lower())]
        data = text.encode(errors="replace")
        codes, origins = fold(self.analyzer.folding_table, data)
        folded, bounds = text_of(codes), origins.tolist()

        def typed(first: int, end: int) -> tuple[str, int]:
            while bounds[end] == bounds[end - 1]:  # inside a character that folds to several
                end += 1
            return data[bounds[first] : bounds[end]].decode(), start + len(data[: bounds[first]].decode())

        found: list[tuple[int, Word]] = []
        scanned = tokens.scan(codes, self.analyzer.word_lengths_of_codes(codes))
        for kind, first, end, position in zip(*(column.tolist() for column in scanned), strict=True):
            spelling = folded[first:end]
            if kind == tokens.PART:
                found.append((position, self._part(*typed(first, end), spelling)))
            elif kind == tokens.SUBWORD and spelling == ".net" and not folded[first - 1 : first].isalnum():
                found[-1] = position, self._part(*typed(first, end), spelling)
            elif kind == tokens.CJK_WORD:
                word = Word(
                    *typed(first, end), spelling, tuple(spelling), Pattern(()), spelling in self.stop_words, True
                )
                found.append((position, word._replace(pattern=in_a_row([word]))))
            elif kind == tokens.IDENTIFIER:
                parts = [part for at, part in found if at >= position]
                units = tuple(part.units[0] for part in parts)
                name = Word(*typed(first, end), spelling[:LONGEST_TOKEN], units, in_a_row(parts), False)
                found[-len(parts) :] = [(position, name)]
        return [word for _, word in found]

    def is_guess(self, word: Word) -> bool:
        """Whether it is `Class.member`, or three or more ideographs that the segmenter took for a name."""
        if word.cjk:
            ideographs = len(word.folded) > 2 and self.analyzer.word_lengths(word.folded[0])
            return bool(ideographs) and not cost_of(self.analyzer.dictionary.trie, word.folded)
        return bool(_MEMBER.search(word.typed)) and not word.pattern.prefix

    def _part(self, typed: str, start: int, folded: str) -> Word:
        folded = folded[:LONGEST_TOKEN]
        units = (stem(folded),)
        return Word(typed, start, folded, units, Pattern(units), folded in self.stop_words)


class Loosened(QueryAnalyzer):
    """Reads some guessed words as the smaller ones that they are made of."""

    def __init__(self, language: QueryAnalyzer, guesses: Set[str]) -> None:
        self.analyzer, self.stop_words, self._guesses = language.analyzer, language.stop_words, guesses

    def words(self, text: str, start: int = 0) -> list[Word]:
        found = []
        for word in super().words(text, start):
            if word.folded not in self._guesses:
                found.append(word)
                continue
            at = word.start
            for piece in self.analyzer.split(word.typed, "mmseg") if word.cjk else _MEMBER.split(word.typed):
                found += super().words(piece, at)
                at += len(piece) + (not word.cjk)
        return found
