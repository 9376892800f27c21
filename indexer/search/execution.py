"""One query's way through a source: parse, weigh, rank, describe, suggest."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from indexer.analysis.query_analyzer import Loosened, QueryAnalyzer, without_stop_words
from indexer.config import Ranking
from indexer.errors import QueryError, UsageError
from indexer.query import parser
from indexer.query.limits import MOST_LIKED
from indexer.query.tree import MATCHES, NOTHING, Filter, Has, Join, Match, Query
from indexer.search.feedback import rocchio_terms
from indexer.search.models import Planner
from indexer.search.plan import MODELS, Model, Plan
from indexer.search.results import Facets, Results, StoredPage
from indexer.search.searchable import Scored, Searchable
from indexer.suggest.spelling import Speller

# A query of this many words describes a subject, and the first hits can add to the description.
_LONG_QUERY = 5
_FEEDBACK_PAGES = 10


@dataclass(frozen=True)
class Request:
    text: str
    limit: int = 10
    offset: int = 0
    model: Model = "web"
    match: Match = "any"
    prefer: Sequence[str] = ()
    like: Sequence[str] = ()
    min_score: float | None = None
    explain: bool = False
    literal: bool = False
    site: str = ""
    category: str = ""

    def __post_init__(self) -> None:
        check(self.model, self.match, min(self.limit, self.offset))
        if self.min_score is not None and math.isnan(self.min_score):
            raise UsageError("The least score must be a number.")
        if len(self.like) > MOST_LIKED:
            message = f"At most {MOST_LIKED} pages can be given as feedback."
            raise UsageError(message, code="too_many_liked", values={"limit": MOST_LIKED})


def check(model: str, match: str, number: int) -> None:
    if model not in MODELS:
        raise UsageError(f"There is no model {model!r}. Choose one of {', '.join(MODELS)}.")
    if match not in MATCHES:
        raise UsageError(f"There is no way to match called {match!r}. Choose any or all.")
    check_number(number)


def check_number(number: int) -> None:
    if number < 0:
        raise UsageError("The number of hits and the offset cannot be negative.")


def read_query(text: str, language: QueryAnalyzer, model: Model, match: Match, literal: bool) -> Query:
    return (parser.literal if literal else parser.parse)(text, language, match, stop_words_match=model == "bm25")


def page_at(source: Searchable, url: str) -> StoredPage | None:
    return next(iter(source.pages(parser.address_ids(url))), None)


def _ignoring_case(counts: dict[str, int]) -> dict[str, int]:
    """A filter ignores a category's case, so its spellings are one entry, under the commonest."""
    spellings: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for label, count in counts.items():
        totals[spellings.setdefault(label.casefold(), label)] += count
    return dict(sorted(totals.items(), key=lambda item: (-item[1], item[0])))


class Engine:
    def __init__(self, source: Searchable, language: QueryAnalyzer, weights: Ranking, request: Request) -> None:
        self._began = time.perf_counter()
        self._source, self._language, self._weights, self._request = source, language, weights, request
        self._typed = self._query = self._read(request.text)
        self._planner = Planner(source, language, request.model, weights)
        if request.match == "any":
            self._query = self._loosened(self._query)

    def top(self) -> list[Scored]:
        request = self._request
        return self._source.rank(self._plan(), request.offset + request.limit, False).best[request.offset :]

    def results(self) -> Results:
        request, plan = self._request, self._plan()
        ranked = self._source.rank(plan, request.offset + request.limit, True)
        shown = ranked.best[request.offset :]
        hits = {hit.url: hit for hit in self._source.describe(plan, shown, request.explain)} if shown else {}
        suggestion = self._suggestion()
        return Results(
            query=request.text,
            total=ranked.total,
            total_full=ranked.total_full,
            incomplete=plan.totals.incomplete,
            took_ms=round(1000 * (time.perf_counter() - self._began), 2),
            suggestion=suggestion,
            facets=Facets(_ignoring_case(ranked.categories), ranked.sites),
            hits=[hits[each.url] for each in shown if each.url in hits],
        )

    def _read(self, text: str) -> Query:
        request = self._request
        query = read_query(text, self._language, request.model, request.match, request.literal)
        facets = [
            Filter(name, value) for name, value in (("host", request.site), ("category", request.category)) if value
        ]
        if facets:
            query = query._replace(clause=Join("and", (*facets, query.clause) if text.strip() else tuple(facets)))
        return query

    def _loosened(self, query: Query) -> Query:
        """A word that only a guess holds together is taken apart if no page has it."""
        guesses = [word for word in query.words if self._language.is_guess(word)]
        doc_freq = self._planner.doc_freq([word.pattern for word in guesses])
        if unknown := {word.folded for word in guesses if not doc_freq[word.pattern]}:
            self._language = Loosened(self._language, unknown)
            return self._read(query.text)
        return query

    def _plan(self) -> Plan:
        request, planner, query = self._request, self._planner, self._query
        if request.model == "cosine" and not self._source.has_norms(planner.totals.version):
            self._source.set_norms(planner.totals, self._source.dimensions().without(self._language.stop_terms))
        words = without_stop_words(query.words)
        if request.like:
            plan = self._liking(math.sqrt(len(words) or 1))
        else:
            plan = planner.plan(query)
            long = len(words) >= _LONG_QUERY and not any(word.cjk for word in words)
            if long and request.model == "web" and self._weights.feedback:
                pages = self._source.pages([hit.id for hit in self._source.rank(plan, _FEEDBACK_PAGES, False).best])
                length = self._weights.feedback * math.sqrt(len(words))
                plan = planner.plan(query, rocchio_terms(pages, length, self._language, planner))
        lift = self._weights.prefer if request.prefer else 0.0
        return replace(plan, prefer=tuple(request.prefer), lift=lift, min_score=request.min_score)

    def _liking(self, length: float) -> Plan:
        pages = []
        for url in self._request.like:
            if not (page := page_at(self._source, url)):
                message = f"{url} is not in the index, so no page can be like it. Give the URL of a hit."
                raise UsageError(message, code="not_indexed", values={"url": url})
            pages.append(page)
        query, sought = self._query, rocchio_terms(pages, length, self._language, self._planner)
        if not query.passages:
            similar = Join("or", tuple(Has(each.pattern) for each in sought))
            others = Join("none", tuple(parser.any_of(parser.address_ids(page.url)) for page in pages))
            filters = () if query.clause == NOTHING else (query.clause,)
            query = query._replace(clause=Join("and", (similar, others, *filters)))
        return self._planner.plan(query, sought)

    def _suggestion(self) -> str | None:
        planner = self._planner
        text = Speller(self._source, self._language, planner).corrected(self._typed)
        try:
            clause = self._read(text).clause if text else None
        except QueryError:  # the correction has made it too long
            return None
        plan = clause and Plan(self._request.model, clause, planner.fields, planner.totals)
        return text if plan and self._source.rank(plan, 0, False).total else None
