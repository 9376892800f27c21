"""Taking the queries that pruning can answer straight to its kernels."""

from collections.abc import Sequence

import numpy as np

from indexer.arrayfile import Array
from indexer.search.models import bm25_idf, field_of
from indexer.search.plan import Totals
from indexer.search.pruning import Best, Norm, Pages, top_phrase, top_words
from indexer.search.query import Has, Join, Query
from indexer.search.tables import Tables
from indexer.search.words import Pattern
from indexer.segments.lexicon import PAGES
from indexer.segments.postings import BLOCK
from indexer.segments.terms import BODY, TAGS, TERM

_MOST_HITS = 1000  # they are kept sorted by insertion
_TAG = TAGS[TERM][BODY]


def _is_term(pattern: Pattern) -> bool:
    return len(pattern.texts) == 1 and not pattern.prefix


class Shortcut:
    def __init__(self, tables: Sequence[Tables], totals: Totals) -> None:
        self._tables, self._pages = tables, totals.pages
        self._norm = Norm(*field_of(BODY, 1.0, totals)[2:])
        self._segments = [each.part.segment for each in tables]
        self._columns = [Pages(each.lengths[BODY], each.part.live, each.part.segment.ids) for each in tables]

    def top(self, query: Query, limit: int) -> list[tuple[str, float]] | None:
        """The best BM25 hits, or None if the query is more than plain words or one phrase."""
        clause = query.clause
        texts = [word.pattern.texts[0] for word in query.words if _is_term(word.pattern)]
        if not 0 < limit <= _MOST_HITS or not texts or len(texts) < len(query.words):
            return None
        best = Best(np.full(limit, -1.0), np.empty(limit, np.int64), np.empty(limit, np.int64))
        quoted = [passage.quoted for passage in query.passages]
        if isinstance(clause, Has) and not clause.in_title and quoted == [True]:
            self._phrase(texts, clause, best)
        elif isinstance(clause, Join) and clause.operator != "none" and True not in quoted:
            named = [each.pattern.texts[0] for each in clause.clauses if isinstance(each, Has) and not each.in_title]
            if len(named) < len(clause.clauses) or (clause.operator == "or" and named != texts):
                return None
            self._words(texts, set(named) if clause.operator == "and" else set(), best)
        else:
            return None
        segments = self._segments
        return [
            (segments[place >> 32].stored.url(place & 0xFFFFFFFF), score)
            for score, place in zip(best.scores.tolist(), best.places.tolist(), strict=True)
            if score >= 0
        ]

    def _look_up(self, texts: Sequence[str]) -> tuple[list[Array], list[int]]:
        """Each segment's entries, and how many live pages have each term."""
        keys = [_TAG + text.encode() for text in texts]
        found = [segment.lexicon.find(keys) for segment in self._segments]
        having = [0] * len(keys)
        for tables, entries in zip(self._tables, found, strict=True):
            for term, size in enumerate(entries[:, PAGES].tolist()):
                if size and tables.part.has_deletions:
                    live = tables.live_counts.get(keys[term]) or int(
                        tables.part.frequencies(entries[term : term + 1])[0]
                    )
                    if size > 8 * BLOCK:
                        tables.live_counts[keys[term]] = live
                    size = live
                having[term] += size
        return found, having

    def _words(self, texts: list[str], required: set[str], best: Best) -> None:
        distinct = list(dict.fromkeys(texts))
        found, having = self._look_up(distinct)
        terms = sorted([(text not in required, having[term], term) for term, text in enumerate(distinct)])
        if required and not terms[0][1]:
            return
        order = [term for _, _, term in terms]
        weights = np.array([texts.count(distinct[term]) * bm25_idf(self._pages, having[term]) for term in order])
        for number, (segment, entries) in enumerate(zip(self._segments, found, strict=True)):
            pages, entries = self._columns[number], entries.take(order, axis=0)
            top_words.compiled(segment.streams, pages, entries, weights, len(required), self._norm, number << 32, best)

    def _phrase(self, texts: list[str], clause: Has, best: Best) -> None:
        terms, offsets = clause.pattern[:2]
        same = tuple(texts) == terms  # but a Chinese phrase also has the pairs that span two words
        found, having = self._look_up(terms if same else [*terms, *texts])
        if all(having):
            weight = sum([bm25_idf(self._pages, count) for count in having[-len(texts) :]])
            for number, (segment, entries) in enumerate(zip(self._segments, found, strict=True)):
                pages, entries = self._columns[number], entries[: len(terms)]
                top_phrase.compiled(
                    segment.streams, pages, entries, np.array(offsets), weight, self._norm, number << 32, best
                )
