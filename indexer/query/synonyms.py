"""Finding a query's words among rules of the form "these words also mean those"."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from indexer.analysis.query_analyzer import QueryAnalyzer, Word


class Rule(NamedTuple):
    """Each input stands for all the outputs, and for itself only if it is among them, as in Solr's format."""

    inputs: Sequence[str]
    outputs: Sequence[str]


class Synonym(NamedTuple):
    start: int  # the words that it stands for
    end: int
    outputs: list[list[Word]]  # other than those words
    replaces: bool


def _key(words: Iterable[Word]) -> tuple[str, ...]:
    """By terms, so that neither an ending nor the segmentation of Chinese matters."""
    return tuple(term for word in words for term in word.terms)


class SynonymMap:
    def __init__(self, rules: Iterable[Rule], analyzer: QueryAnalyzer) -> None:
        self._outputs: dict[tuple[str, ...], dict[tuple[str, ...], list[Word]]] = {}
        for rule in rules:
            outputs = {_key(words): words for words in map(analyzer.words, rule.outputs) if words}
            for key in filter(None, map(_key, map(analyzer.words, rule.inputs))):
                self._outputs.setdefault(key, {}).update(outputs)
        self._longest = max(map(len, self._outputs), default=0)

    def __bool__(self) -> bool:
        return bool(self._outputs)

    def find(self, words: Sequence[Word]) -> Iterator[Synonym]:
        """The longest match wins, from the left."""
        start = 0
        while start < len(words):
            ends = range(min(start + self._longest, len(words)), start, -1)
            end = next((end for end in ends if _key(words[start:end]) in self._outputs), 0)
            if end and (outputs := self._outputs[key := _key(words[start:end])]):
                yield Synonym(start, end, [each for other, each in outputs.items() if other != key], key not in outputs)
            start = end or start + 1
