"""One query from start to end: parse, rewrite, weigh, rank, fetch, suggest."""

import math
import time
from collections import Counter
from collections.abc import Sequence, Set

from indexer.analysis.query_analyzer import QueryAnalyzer
from indexer.analysis.urls import page_id, page_ids
from indexer.config import Ranking
from indexer.errors import QueryError, UsageError
from indexer.query.parser import parse
from indexer.query.rewrite import Query, Rewriter, without_stop_words
from indexer.query.tree import NOTHING, Boolean, Filter, Prefix, any_page
from indexer.search.feedback import rocchio_terms
from indexer.search.options import SearchOptions
from indexer.search.plan import Plan
from indexer.search.results import Facets, Results, StoredPage
from indexer.search.searchable import MultiSearcher, ScoredDoc, Searchable, by_count
from indexer.search.weights import QueryTerm, Weigher
from indexer.suggest.spelling import Speller

# A query of this many words describes a subject, and the first hits can add to the description.
_LONG_QUERY = 5
_FEEDBACK_PAGES = 10


def page_at(searchable: Searchable, url: str) -> StoredPage | None:
    return min(searchable.pages(page_ids(url)), key=lambda page: page.url != url, default=None)


class Execution:
    def __init__(
        self, searcher: MultiSearcher, analyzer: QueryAnalyzer, ranking: Ranking, options: SearchOptions
    ) -> None:
        self._searcher, self._analyzer, self._ranking, self._options = searcher, analyzer, ranking, options
        self._compounds: Set[str] = frozenset()
        self._as_typed = self._query = self._rewrite(options.query)
        self._weigher = Weigher(searcher, analyzer, options.model, ranking)
        if options.match == "any":
            self._split_unknown_compounds()

    def top(self) -> list[ScoredDoc]:
        options = self._options
        return self._searcher.search(self._plan(False), options.offset + options.limit, False).hits[options.offset :]

    def results(self, began: float) -> Results:
        options, plan = self._options, self._plan(True)
        found = self._searcher.search(plan, options.offset + options.limit, True)
        shown = found.hits[options.offset :]
        hits = {hit.url: hit for hit in self._searcher.fetch(plan, shown, options.explain)} if shown else {}
        suggestion = self._suggestion()
        return Results(
            query=options.query,
            total=found.total,
            total_full=found.total_full,
            incomplete=self._searcher.incomplete,
            took_ms=round(1000 * (time.perf_counter() - began), 2),
            suggestion=suggestion,
            facets=Facets(_ignoring_case(found.categories), by_count(found.sites)),
            hits=[hits[each.url] for each in shown if each.url in hits],  # a shard may have failed meanwhile
        )

    def _rewrite(self, text: str) -> Query:
        options = self._options
        parsed = parse(text, literal=options.literal)
        query = Rewriter(parsed, self._analyzer, options.match, options.model == "bm25", self._compounds).rewrite()
        if options.site or options.category:
            chosen = {"host": options.site, "category": options.category}
            filters = tuple(Filter(name, value) for name, value in chosen.items() if value)
            query.tree = Boolean("and", (*filters, query.tree) if text.strip() else filters)
        return query

    def _split_unknown_compounds(self) -> None:
        words = [word for word in self._query.words if len(word.terms) > 1 and not isinstance(word.leaf, Prefix)]
        if compounds := list(filter(self._analyzer.is_compound, words)):
            doc_freqs = self._weigher.doc_freqs([word.leaf for word in compounds])
            self._compounds = {word.folded for word in compounds if not doc_freqs[word.leaf]}
            self._query = self._rewrite(self._query.text) if self._compounds else self._query

    def _plan(self, for_results: bool) -> Plan:
        options, searcher, statistics = self._options, self._searcher, self._weigher.statistics
        if options.model == "cosine" and not searcher.has_vector_lengths(statistics.version):
            stop_terms = self._analyzer.stop_terms
            searcher.set_vector_lengths(
                statistics, {t: n for t, n in searcher.cosine_terms().items() if t not in stop_terms}
            )
        feedback = self._like() if options.like else self._pseudo_feedback() if options.model == "web" else ()
        plan = self._weigher.plan(self._query, feedback, for_results=for_results)
        plan.prefer, plan.boost = options.prefer, float(self._ranking.prefer) if options.prefer else 0.0
        plan.min_score = options.min_score
        return plan

    def _pseudo_feedback(self) -> Sequence[QueryTerm]:
        words = without_stop_words(self._query.words)
        if len(words) < _LONG_QUERY or any(word.cjk for word in words) or not self._ranking.feedback:
            return ()
        first = self._searcher.search(self._weigher.plan(self._query), _FEEDBACK_PAGES, False).hits
        pages, length = self._searcher.pages([hit.id for hit in first]), self._ranking.feedback * math.sqrt(len(words))
        return rocchio_terms(pages, length, self._analyzer, self._weigher)

    def _like(self) -> Sequence[QueryTerm]:
        """The terms of the liked pages. A query with no words of its own then matches any of them."""
        query, pages = self._query, []
        for url in self._options.like:
            if not (page := page_at(self._searcher, url)):
                message = f"{url} is not in the index, so no page can be like it. Give the URL of a hit."
                raise UsageError(message, code="not_indexed", values={"url": url})
            pages.append(page)
        length = math.sqrt(len(without_stop_words(query.words)) or 1)
        terms = rocchio_terms(pages, length, self._analyzer, self._weigher)
        if not query.words:
            similar = Boolean("or", tuple(term.leaf for term in terms))
            others = Boolean("none", (any_page(page_id(page.url) for page in pages),))
            query.tree = Boolean("and", (similar, others) if query.tree == NOTHING else (similar, others, query.tree))
        return terms

    def _suggestion(self) -> str | None:
        """A corrected query, if there is one and it has hits."""
        weigher = self._weigher
        speller = Speller(
            self._analyzer.analyzer, weigher.doc_freqs, self._searcher.expand_word, weigher.statistics.pages
        )
        if not (text := speller.corrected(self._as_typed)):
            return None
        try:
            plan = Plan(
                self._options.model, self._rewrite(text).tree, weigher.field_ids, weigher.fields, weigher.statistics
            )
        except QueryError:  # the correction has made it too long
            return None
        return text if self._searcher.search(plan, 0, True).total else None


def _ignoring_case(counts: dict[str, int]) -> dict[str, int]:
    """A filter ignores a category's case, so its spellings are one entry, under the commonest."""
    spellings: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for label, count in by_count(counts).items():
        totals[spellings.setdefault(label.casefold(), label)] += count
    return by_count(totals)
