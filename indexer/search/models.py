"""The four ranking models: what each looks for in a page, and how much that weighs."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from indexer.analysis.query_analyzer import Pattern, QueryAnalyzer, Word, in_a_row, pairs_of, runs, without_stop_words
from indexer.analysis.tokens import LONGEST_TOKEN
from indexer.config import Ranking
from indexer.index.terms import ANCHORS, BODY, CJK_WORD, HEADINGS, IDENTIFIER, OTHER, SURFACE, TITLE, URL
from indexer.query.tree import Query
from indexer.search.plan import K1, B, Feature, Field, Mark, Model, Neighbours, Plan, Totals, bm25_idf, classic_idf
from indexer.search.searchable import Searchable

# A Chinese word's characters count for 1 each, as the score must not hang on how the page was cut.
_PAIR_WEIGHT, _WORD_WEIGHT = 0.5, 0.25
_FARTHEST_NEIGHBOUR = 4
# Weighted fields add up to larger frequencies, so `web` saturates later than BM25 does.
_WEB_K1 = 1.8
# How much a field's length counts against it. Many headings or anchors are no sign of padding.
_WEB_B = {BODY: 0.7, TITLE: 0.7, HEADINGS: 0.3, OTHER: 0.7, ANCHORS: 0.0, URL: 0.7}
# Anyone can make links, and a menu makes thousands, so repeating a word in them adds only half again.
_MOST_IN_ANCHORS = 1.5
_TELLING_QUERY = 5.0  # in IDF: a word that one page in 150 has


class QueryTerm(NamedTuple):
    """A feature before the collection's statistics are known."""

    label: str
    pattern: Pattern
    weight: float = 1.0
    bonus: float = 0.0
    rated_as: tuple[Pattern, ...] = ()  # its IDF is the sum of theirs, if there are any


def field_of(field: int, weight: float, totals: Totals, b: float = B) -> Field:
    return Field(field, weight, 1 - b, b * totals.pages / max(totals.lengths[field], 1))


def fields_of(model: Model, weights: Ranking, totals: Totals) -> tuple[Field, ...]:
    """The body comes first."""
    if model != "web":
        return (field_of(BODY, 1.0, totals),)
    each = {
        BODY: 1.0,
        TITLE: weights.title,
        HEADINGS: weights.headings,
        OTHER: weights.other,
        ANCHORS: weights.anchors,
        URL: weights.url,
    }
    read = [
        field_of(field, weight * K1 / _WEB_K1, totals, _WEB_B[field])
        for field, weight in each.items()
        if field == BODY or (weight and totals.lengths[field])
    ]
    return tuple(field._replace(most=_MOST_IN_ANCHORS) if field.field == ANCHORS else field for field in read)


def _label(word: Word) -> str:
    return f"word {word.typed}"


def _whole_words(query: Query, *, stop_words: bool) -> Iterator[QueryTerm]:
    """For bm25 and tfidf. As in Lucene, a phrase is one term that is as rare as all its words together."""
    for words, quoted in query.passages:
        counted = [word for word in words if stop_words or not word.stop]
        if not quoted:
            yield from (QueryTerm(_label(word), word.pattern) for word in counted)
        elif counted:
            label = "phrase " + " ".join(word.typed for word in words)
            yield QueryTerm(label, in_a_row(words), rated_as=tuple(word.pattern for word in counted))


def _cjk_word(word: Word) -> Pattern:
    return Pattern((word.folded[:LONGEST_TOKEN],), kind=CJK_WORD)


def _dimensions(query: Query, language: QueryAnalyzer) -> Iterator[QueryTerm]:
    for word in query.words:
        whole = [word.pattern] if word.pattern.prefix else [_cjk_word(word)] if word.cjk else []
        for pattern in whole or [Pattern((unit,)) for unit in word.units]:
            if pattern.texts[0] not in language.stop_terms:
                yield QueryTerm(_label(word), pattern)


def _evidence(query: Query, weights: Ranking) -> Iterator[QueryTerm]:
    for word in without_stop_words(query.words):
        label = _label(word)
        yield QueryTerm(label, word.pattern, float(word.pattern.prefix), weights.coverage)
        if word.pattern.prefix:
            continue
        yield from (QueryTerm(label, Pattern((unit,))) for unit in word.units)
        if word.cjk:
            yield QueryTerm(label, _cjk_word(word), _WORD_WEIGHT)
        elif len(word.units) > 1 or "_" in word.folded:
            yield QueryTerm(label, Pattern((word.folded,), kind=IDENTIFIER))
        elif word.folded != word.units[0]:
            yield QueryTerm(label, Pattern((word.folded,), kind=SURFACE), weights.exact)
    for units, cjk in runs(query.words):
        yield from (QueryTerm("character pairs", Pattern((pair,)), _PAIR_WEIGHT) for pair in pairs_of(units) if cjk)


def _neighbours(query: Query) -> Counter[tuple[str, str, int]]:
    """Each term with the next that is no stop word. Within a CJK word, its pairs already ask for that."""
    counted = without_stop_words(query.words)
    terms: list[tuple[str, int, Word]] = []
    position = 0
    for word in query.words:
        if word in counted and not word.pattern.prefix:
            terms += [(text, position + at, word) for text, at in zip(*word.pattern[:2], strict=True)]
        position += len(word.units)
    return Counter(
        (first, second, later - at)
        for (first, at, word), (second, later, other) in pairwise(terms)
        if first != second and later - at <= _FARTHEST_NEIGHBOUR and not (word.cjk and word is other)
    )


def _marks(query: Query, idf: Mapping[Pattern, float]) -> Iterator[Mark]:
    counted = without_stop_words(query.words)
    for words, quoted in query.passages:
        if quoted:
            yield Mark(in_a_row(words), sum(len(word.units) for word in words), sum(idf[w.pattern] for w in words))
        else:
            yield from (Mark(word.pattern, len(word.units), idf[word.pattern]) for word in words if word in counted)


class Planner:
    def __init__(self, source: Searchable, language: QueryAnalyzer, model: Model, weights: Ranking) -> None:
        self._source, self._language, self._model, self._weights = source, language, model, weights
        self.totals = source.totals()
        self.fields = fields_of(model, weights, self.totals)
        self._doc_freq: dict[Pattern, int] = {}

    def doc_freq(self, patterns: Sequence[Pattern]) -> Mapping[Pattern, int]:
        """How many pages have each pattern, in the field where most do."""
        if new := [pattern for pattern in dict.fromkeys(patterns) if pattern not in self._doc_freq]:
            counts = self._source.frequencies(new, tuple(field.field for field in self.fields))
            self._doc_freq.update(zip(new, counts.max(axis=1).tolist(), strict=True))
        return self._doc_freq

    def plan(self, query: Query, feedback: Sequence[QueryTerm] = ()) -> Plan:
        sought = [*self._sought(query), *feedback]
        patterns = [word.pattern for word in query.words]
        patterns += [pattern for each in sought for pattern in each.rated_as or (each.pattern,)]
        doc_freq = self.doc_freq(patterns)
        idf = {pattern: bm25_idf(self.totals.pages, doc_freq[pattern]) for pattern in patterns}
        features = self._features(sought, doc_freq)
        web, weights = self._model == "web", self._weights
        neighbours = [
            Neighbours(*pair, count * weights.proximity * (idf[Pattern(pair[:1])] + idf[Pattern(pair[1:2])]) / 2)
            for pair, count in (_neighbours(query) if web and weights.proximity else {}).items()
            if all(doc_freq.get(Pattern((text,))) for text in pair[:2])
        ]
        # Words that nearly every page has score little, and links must not outweigh them.
        scale = min(1.0, sum(feature.weight for feature in features) / _TELLING_QUERY) if features else 1.0
        return Plan(
            self._model,
            query.clause,
            self.fields,
            self.totals,
            words=tuple(
                (typed, pattern) for pattern, typed in _first_spellings(without_stop_words(query.words)).items()
            ),
            features=tuple(features),
            neighbours=tuple(neighbours),
            marks=tuple(dict.fromkeys(_marks(query, idf))),
            link_weight=weights.pagerank * scale if web else 0.0,
            addresses=query.addresses if web else (),
        )

    def _sought(self, query: Query) -> Iterator[QueryTerm]:
        if self._model == "web":
            return _evidence(query, self._weights)
        if self._model == "cosine":
            return _dimensions(query, self._language)
        return _whole_words(query, stop_words=self._model == "bm25")

    def _features(self, sought: Sequence[QueryTerm], doc_freq: Mapping[Pattern, int]) -> list[Feature]:
        idf_of = bm25_idf if self._model in ("web", "bm25") else classic_idf
        merged: dict[Pattern, Feature] = {}
        rarity: dict[Pattern, float] = {}
        for label, pattern, weight, bonus, rated_as in sought:
            counts = [doc_freq[each] for each in rated_as or (pattern,)]
            if all(counts) and (weight or bonus):
                idf = rarity[pattern] = sum(idf_of(self.totals.pages, count) for count in counts)
                known = merged.get(pattern) or Feature(label, pattern, 0.0)
                merged[pattern] = Feature(known.label, pattern, known.weight + weight * idf, known.bonus + bonus * idf)
        if self._model != "cosine":
            return list(merged.values())
        length = math.hypot(*(feature.weight for feature in merged.values())) or 1.0
        return [each._replace(weight=each.weight / length * rarity[each.pattern]) for each in merged.values()]


def _first_spellings(words: Sequence[Word]) -> dict[Pattern, str]:
    spellings: dict[Pattern, str] = {}
    for word in words:
        spellings.setdefault(word.pattern, word.typed)
    return spellings
