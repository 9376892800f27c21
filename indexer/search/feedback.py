"""Rocchio feedback: moving a query toward the centre of some pages."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from indexer.analysis.query_analyzer import Pattern, QueryAnalyzer
from indexer.analysis.stemming import stem
from indexer.analysis.tokens import LONGEST_TOKEN
from indexer.index.terms import CJK_WORD, TERM
from indexer.search.models import Planner, QueryTerm
from indexer.search.plan import bm25_idf
from indexer.search.results import StoredPage

_TERMS = 20
_OPENING = 4000  # characters read of each page
_CANDIDATES = 200  # of each page's commonest words
_CJK = "\u3040-\u31ff\u3400-\u9fff\uac00-\ud7ff"
_WORD = re.compile(rf"([{_CJK}]{{2,}})|[^\W\d_{_CJK}][^\W_{_CJK}]+")


def _counts(page: StoredPage, language: QueryAnalyzer) -> Counter[Pattern]:
    text = language.analyzer.fold(f"{page.title}\n{page.title}\n{page.text[:_OPENING]}")
    if re.search(f"[{_CJK}]", text):
        text = language.analyzer.spaced(text)
    counts: Counter[Pattern] = Counter()
    for (word, cjk), count in Counter((found[0], found[1]) for found in _WORD.finditer(text)).most_common():
        if word not in language.stop_words and len(word) <= LONGEST_TOKEN and len(counts) < _CANDIDATES:
            counts[Pattern((word if cjk else stem(word),), kind=CJK_WORD if cjk else TERM)] += count
    return counts


def rocchio_terms(
    pages: Sequence[StoredPage], length: float, language: QueryAnalyzer, planner: Planner
) -> list[QueryTerm]:
    """The pages' most telling terms, as a vector of the given length."""
    each = [_counts(page, language) for page in sorted(pages, key=lambda page: page.url)]
    doc_freq = planner.doc_freq([pattern for counts in each for pattern in counts])
    centre: dict[Pattern, float] = {}
    for counts in each:
        # A word that no other page has leads nowhere.
        vector = {
            pattern: (1 + math.log(count)) * bm25_idf(planner.totals.pages, doc_freq[pattern])
            for pattern, count in counts.items()
            if doc_freq[pattern] > 1
        }
        norm = math.hypot(*vector.values())
        for pattern, weight in vector.items():
            centre[pattern] = centre.get(pattern, 0.0) + weight / norm
    best = sorted(centre, key=lambda pattern: (-centre[pattern], pattern))[:_TERMS]
    norm = math.hypot(*map(centre.__getitem__, best))
    return [QueryTerm("feedback", pattern, length * centre[pattern] / norm) for pattern in best]
