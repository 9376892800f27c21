"""Taking the queries that pruning can answer straight to its kernels.

Such a query takes a few dozen microseconds there, so each object made on the way counts.
"""

import re
from collections.abc import Sequence

import numpy as np

from indexer.analysis.query_analyzer import Pattern, QueryAnalyzer
from indexer.analysis.stemming import stem
from indexer.analysis.tokens import LONGEST_TOKEN
from indexer.arrayfile import Array
from indexer.index.lexicon import DOC_FREQ
from indexer.index.postings import BLOCK
from indexer.index.terms import BODY, TAGS, TERM
from indexer.query.tree import Has, Join, Match, Query
from indexer.search.models import field_of
from indexer.search.plan import Totals
from indexer.search.pruning import Target, score_of, top_phrase, top_words
from indexer.search.segment_cache import SegmentCache

Pairs = list[tuple[str, float]]

MOST_HITS = 1000  # they are kept sorted by insertion
_TAG = TAGS[TERM][BODY].decode()
_BETWEEN_KEYS = "\0" + _TAG
_NONE = np.zeros(0, np.int64)
# Text in which the parser would find nothing but words, or nothing but one phrase.
_BARE = re.compile(rf'("?)(?:(?!AND|OR|NOT)[A-Za-z0-9]{{1,{LONGEST_TOKEN}}}+\b ?){{1,32}}+\1')


class Shortcut:
    def __init__(self, tables: Sequence[SegmentCache], totals: Totals) -> None:
        self._tables = tables
        self._stored = [each.reader.segment.stored for each in tables]
        body = field_of(BODY, 1.0, totals)
        self._alone = len(tables) == 1 and not tables[0].reader.has_deletions
        self._targets = []
        for number, each in enumerate(tables):
            segment = each.reader.segment
            arrays = segment.lexicon.arrays, segment.streams.postings, segment.streams.positions
            columns = each.lengths[BODY], each.reader.live, segment.ids
            self._targets.append(Target(*arrays, *columns, number << 32, totals.pages, body.flat, body.slope))

    def bare(self, text: str, language: QueryAnalyzer, match: Match, literal: bool, limit: int) -> Pairs | None:
        """The best BM25 hits, or None if the text needs the parser."""
        if not _BARE.fullmatch(text):
            return None
        words = text.strip('"').lower().split()
        terms = list(map(stem, words))
        if text[0] == '"' and not literal:
            return self._phrase(terms, range(len(terms)), terms, limit)
        if match == "any":
            return self._words([], terms, limit)
        stop = language.stop_words
        if stop.isdisjoint(words) or stop.issuperset(words):
            return self._words(terms, [], limit)
        required = [stem(word) for word in words if word not in stop]
        return self._words(required, [stem(word) for word in words if word in stop], limit)

    def parsed(self, query: Query, limit: int) -> Pairs | None:
        """The best BM25 hits, or None if the query is more than words of one term each, or one phrase of them."""
        clause, quoted = query.clause, [passage.quoted for passage in query.passages]
        terms = [word.pattern.texts[0] for word in query.words if _is_term(word.pattern)]
        if not terms or len(terms) < len(query.words):
            return None
        if isinstance(clause, Has) and not clause.in_title and quoted == [True]:
            return self._phrase(*clause.pattern[:2], terms, limit)
        if isinstance(clause, Join) and True not in quoted:
            named = [each.pattern.texts[0] for each in clause.clauses if isinstance(each, Has) and not each.in_title]
            if len(named) == len(clause.clauses) and (
                clause.operator == "and" or (clause.operator, named) == ("or", terms)
            ):
                required = [term for term in terms if term in named and clause.operator == "and"]
                return self._words(required, [term for term in terms if term not in required], limit)
        return None

    def _words(self, required: list[str], optional: list[str], limit: int) -> Pairs:
        terms, best = required + optional, np.zeros((limit, 3), np.int64)
        keys, doc_freq = self._sought(terms)
        for target in self._targets:
            top_words.compiled(target, keys, len(terms), len(required), doc_freq, best)
        return self._pairs(best)

    def _phrase(self, terms: Sequence[str], offsets: Sequence[int], words: list[str], limit: int) -> Pairs:
        """A Chinese phrase's terms are more than its words: they include the pairs that span two."""
        named, best = words if terms is words else [*terms, *words], np.zeros((limit, 3), np.int64)
        keys, doc_freq = self._sought(named)
        for target in self._targets:
            top_phrase.compiled(target, keys, np.array(offsets), len(named) - len(words), doc_freq, best)
        return self._pairs(best)

    def _sought(self, terms: Sequence[str]) -> tuple[bytes, Array]:
        """The terms' NUL-ended keys, and how many live pages have each, unless a kernel can tell that itself."""
        joined = (_TAG + _BETWEEN_KEYS.join(terms) + "\0").encode()
        if self._alone:
            return joined, _NONE
        keys, counts = joined.split(b"\0")[:-1], np.zeros(len(terms), np.int64)
        for tables in self._tables:
            entries = tables.reader.segment.lexicon.find(keys)
            counts += _live_counts(tables, keys, entries) if tables.reader.has_deletions else entries[:, DOC_FREQ]
        return joined, counts

    def _pairs(self, best: Array) -> Pairs:
        points, _, places = best.T.tolist()
        places = places[: len(points) - points.count(0)]
        if len(self._stored) == 1:
            urls = self._stored[0].urls(places)
        else:
            urls = [self._stored[place >> 32].url(place & 0xFFFFFFFF) for place in places]
        return list(zip(urls, map(score_of, points), strict=False))


def _is_term(pattern: Pattern) -> bool:
    return len(pattern.texts) == 1 and not pattern.prefix


def _live_counts(tables: SegmentCache, keys: list[bytes], entries: Array) -> Array:
    """Counting decodes the whole list, which would undo the pruning, so long lists' counts are remembered."""
    counts = []
    for term, key in enumerate(keys):
        counts.append(tables.live_counts.get(key) or int(tables.reader.frequencies(entries[term : term + 1])[0]))
        if counts[-1] > 8 * BLOCK:
            tables.live_counts[key] = counts[-1]
    return np.array(counts)
