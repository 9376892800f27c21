"""From sounds to the collection's Chinese words: pinyin, and characters mistaken for others that sound the same."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.trie import COST, COST_BITS
from indexer.arrayfile import Array
from indexer.index.terms import CJK_WORD
from indexer.query.rewrite import bigrams
from indexer.query.tree import Leaf, Phrase, Term
from indexer.ragged import spans

LONGEST_INPUT = 40  # letters or characters
_LONGEST_SYLLABLE = 6
_LONGEST_WORD = 6
_CANDIDATES = 24  # for each stretch, the dictionary's commonest words
_CHANGE_COST = 3.0
_UNKNOWN_COST = 8.0  # beyond that of a word in one page

DocFreqs = Callable[[Sequence[Leaf]], Mapping[Leaf, int]]
Lattice = list[list[tuple[int, str]]]  # from each place: where a character may end, and which it may be


class Candidate(NamedTuple):
    start: int
    end: int
    word: str


class PinyinDecoder:
    def __init__(self, analyzer: Analyzer, doc_freqs: DocFreqs, pages: int) -> None:
        self._analyzer, self._doc_freqs, self._pages = analyzer, doc_freqs, pages

    def from_pinyin(self, letters: str) -> list[str]:
        """The likeliest words that are read so, or none."""
        readings, size = self._analyzer.readings, len(letters)
        lattice = [
            [
                (end, readings[letters[at:end]])
                for end in range(at + 1, min(at + _LONGEST_SYLLABLE, size) + 1)
                if letters[at:end] in readings
            ]
            for at in range(size)
        ]
        if not _cheapest({Candidate(at, end, ""): 0.0 for at, edges in enumerate(lattice) for end, _ in edges}, size):
            return []
        return _cheapest(self._costs(list(self._words(lattice))), size)

    def respelt(self, text: str, doubtful: set[int]) -> str:
        """The text with some of the doubtful characters changed, where that makes words of the collection."""
        alike = {at: "".join(each for each in self._analyzer.readings.values() if text[at] in each) for at in doubtful}
        lattice = [[(at + 1, character + alike.get(at, ""))] for at, character in enumerate(text)]
        candidates = [each for each in self._words(lattice) if len(each.word) > 1 or each.word == text[each.start]]
        unknown = math.log(self._pages) + _UNKNOWN_COST
        costs = {Candidate(at, at + 1, character): unknown for at, character in enumerate(text)}
        for candidate, cost in self._costs(candidates).items():
            changes = sum(typed != meant for typed, meant in zip(text[candidate.start :], candidate.word, strict=False))
            costs[candidate] = cost + _CHANGE_COST * changes
        return "".join(_cheapest(costs, len(text)))

    def _costs(self, candidates: Sequence[Candidate]) -> dict[Candidate, float]:
        """Of the guesses that the collection has: the rarer the dearer, and each word costs something."""
        leaves = [_leaf(candidate.word) for candidate in candidates]
        doc_freqs = self._doc_freqs(leaves)
        counts = zip(candidates, map(doc_freqs.__getitem__, leaves), strict=True)
        return {candidate: _UNKNOWN_COST + math.log(self._pages / count) for candidate, count in counts if count}

    def _words(self, lattice: Lattice) -> Iterator[Candidate]:
        """Walk the dictionary's trie along the lattice, a whole level of nodes at a time."""
        trie = self._analyzer.dictionary.trie
        points = {choices: np.array(list(map(ord, choices))) for edges in lattice for _, choices in edges}
        pending: list[tuple[int, int, Array, Array]] = [
            (start, start, np.zeros(1, np.int64), np.zeros((1, 0), "<u4")) for start in range(len(lattice))
        ]
        while pending:
            start, at, nodes, spelt = pending.pop()
            firsts = trie.children[nodes].astype(np.int64)
            counts = trie.children[nodes + 1] - firsts
            children, parents = spans(firsts, counts), np.repeat(np.arange(len(nodes)), counts)
            labels = trie.nodes[children] >> COST_BITS
            for end, choices in lattice[at]:
                rows = np.flatnonzero(np.isin(labels, points[choices]))
                longer = np.column_stack([spelt[parents[rows]], labels[rows]])
                costs = trie.nodes[children[rows]] & COST
                words = np.flatnonzero(costs)
                for row in words[np.argsort(costs[words], kind="stable")[:_CANDIDATES]].tolist():
                    yield Candidate(start, end, longer[row].tobytes().decode("utf-32-le"))
                if len(rows) and end < len(lattice) and longer.shape[1] < _LONGEST_WORD:
                    pending.append((start, end, children[rows], longer))


def _leaf(word: str) -> Leaf:
    """A longer word counts inside others too. A lone character must stand as a word, or any would do."""
    if len(word) <= 2:
        return Term(word) if len(word) == 2 else Term(word, CJK_WORD)
    return Phrase(tuple(map(Term, bigrams(word))), tuple(range(len(word) - 1)))


def _cheapest(costs: Mapping[Candidate, float], size: int) -> list[str]:
    """The words of the cheapest path from 0 to `size`, or none if there is no path."""
    paths: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}
    for candidate in sorted(costs):
        if candidate.start in paths:
            cost, words = paths[candidate.start]
            if candidate.end not in paths or cost + costs[candidate] < paths[candidate.end][0]:
                paths[candidate.end] = cost + costs[candidate], [*words, candidate.word]
    return paths.get(size, (0.0, []))[1]
