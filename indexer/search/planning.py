"""From a reading of the query to the plan that segments answer, with any feedback and the query's vector."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from indexer.analysis.query_analyzer import QueryAnalyzer
from indexer.config import Ranking
from indexer.errors import UsageError
from indexer.query.options import SearchOptions
from indexer.query.tree import NOTHING, Boolean, Node, PageSet, Prefix, none_of
from indexer.ranking.feedback import OPENING, rocchio_terms
from indexer.ranking.fusion import asked_text, is_gibberish, mean_vector, without_optional_words, words_with_meaning
from indexer.ranking.languages import gloss_highlights, gloss_terms, other_language_of
from indexer.ranking.plan import Collapse, Plan, WantedVersion
from indexer.ranking.preferences import Reader, SiteSettings, demotion_of, preferred_languages, subject_words
from indexer.ranking.vectors import KnnQuery, QueryVector
from indexer.ranking.weights import QueryTerm
from indexer.results import Notice, StoredPage
from indexer.rewriting.glosses import glosses_of, other_language, with_optional
from indexer.rewriting.interpretation import Reading
from indexer.rewriting.notices import notice
from indexer.rewriting.rewrite import Query, without_stop_words
from indexer.search.searchable import MultiSearcher
from indexer.search.statistics import TermStatistics
from indexer.sites.translations import PLAIN_LANGUAGES, language_markers
from indexer.sites.versions import version_folder
from indexer.urls import host_of, page_id, page_ids

_LONG_QUERY = 5  # A query of so many words describes a subject, and the first hits can add to the description.


class Examples(Struct, frozen=True, gc=False):
    """The pages that the query is to move toward."""

    pages: Sequence[StoredPage] = ()
    vectors: Sequence[QueryVector] = ()


class PlannedQuery(Struct, frozen=True, gc=False):
    reading: Reading
    plan: Plan
    notices: tuple[Notice, ...]
    words_are_optional: bool  # A page may match by its meaning alone.
    collapse: Collapse | None  # This is None if every member of a group is a hit.

    def required(self, tree: Node) -> Node:
        """Return the part of a tree that a hit by meaning alone must still match."""
        return without_optional_words(tree) if self.words_are_optional else tree


def page_at(searcher: MultiSearcher[Any], url: str, *, sections: bool = False) -> StoredPage | None:
    """Return the page stored under any form of a URL, preferring the one whose URL is exactly the same."""
    return min(searcher.pages(page_ids(url), sections), key=lambda page: page.url != url, default=None)


def reader_at(searcher: MultiSearcher[Any], url: str) -> Reader:
    """Find the version and the language of the page that the reader is on. It need not be in the index."""
    statistics = searcher.statistics()
    if not (statistics.has_groups or statistics.versions):
        return Reader()
    named = [each.language for each in language_markers(url.partition("#")[0])]
    language = next((each for each in named if each in PLAIN_LANGUAGES), None)
    if not language and (page := page_at(searcher, url)):
        language = page.lang
    _, version = version_folder(url) or ("", "")
    return Reader(host_of(url), version, language or "".join(named[:1]))


def read_examples(searcher: MultiSearcher[Any], urls: Sequence[str], *, with_vectors: bool) -> Examples:
    """Read the pages that the hits should be like. Raise UsageError if one is not in the index."""
    pages = []
    for url in urls:
        if not (page := page_at(searcher, url)):
            message = f"{url} is not in the index, so no page can be like it. Give the URL of a hit."
            raise UsageError(message, code="not_indexed", values={"url": url})
        pages.append(page)
    ids = [page_id(page.url) for page in pages]
    return Examples(pages, searcher.page_vectors(ids) if ids and with_vectors else ())


class Planner(Struct, frozen=True, gc=False):
    options: SearchOptions
    analyzer: QueryAnalyzer
    ranking: Ranking
    sites: SiteSettings
    examples: Examples
    reader: Reader
    uses_meaning: bool
    for_results: bool  # The plan is to serve totals and passages too.

    def plan(self, reading: Reading, statistics: TermStatistics) -> PlannedQuery:
        """Weigh a reading of the query, and add the feedback terms, the options and the query's vector."""
        options, query, notices = self.options, reading.query, reading.notices
        vector = self._embedded(query, statistics)
        feedback = self._feedback(query, statistics)
        if self.examples.pages and not query.words:
            query = replace(query, tree=self._like_examples(query.tree, feedback))
        language = self._other_language(reading, statistics)
        plan = self._weighed(query, feedback, language, statistics)
        demotion = demotion_of(query, self.ranking, self.sites, self.reader)
        if options.model == "web":
            plan = replace(plan, demotion=demotion)
        collapse = (
            self._collapse(query, demotion.wanted, plan.statistics.versions)
            if options.collapse and plan.statistics.has_groups
            else None
        )
        if not reading.wants_every_word:
            plan = replace(plan, words=[])
        if options.prefer or options.min_score is not None or options.sort != plan.sort:
            boost = float(self.ranking.prefer) if options.prefer else 0.0
            plan = replace(plan, prefer=options.prefer, boost=boost, min_score=options.min_score, sort=options.sort)
        if isinstance(vector, str):  # This is the code of a notice that says why there is no vector.
            notices += (notice(vector, "", options.syntax),)
        if not (vectors := self._vectors(query, vector)):
            return PlannedQuery(reading, plan, notices, words_are_optional=False, collapse=collapse)
        # Meaning is weighed against the score of a page that has every word, so that the two are on one scale.
        weight = self.ranking.meaning * statistics.weigher.full_score(words_with_meaning(query), plan)
        words = without_stop_words(query.words)
        doc_freqs = statistics.doc_freqs([word.leaf for word in words])
        # If all the pages are in the other language, none is behind for it.
        competes = language and len(plan.statistics.languages) > 1
        other = other_language_of(query, language, doc_freqs, plan.statistics) if competes else None
        plan = replace(plan, knn=KnnQuery(vectors[0] if len(vectors) == 1 else mean_vector(vectors), weight, other))
        is_unknown = not self.examples.pages and not any(doc_freqs[word.leaf] for word in words)
        # A page may match by meaning alone, unless the query has operators, or is gibberish that no page has.
        words_are_optional = not reading.is_boolean and not (is_unknown and is_gibberish(words))
        return PlannedQuery(reading, plan, notices, words_are_optional, collapse)

    def _other_language(self, reading: Reading, statistics: TermStatistics) -> str:
        """Return the language in which to search too, or "" if no page is in it or the words are wanted as typed."""
        query, options = reading.query, self.options
        # By date, the newest page with any sense of any word would come first.
        is_exact = reading.is_boolean or options.match == "all" or options.sort == "date"
        if is_exact or not (query.words and self._has_meaning(query)):
            return ""
        language = other_language(query.words)
        if language == "en" and len(query.words) > 1 and is_gibberish(query.words):
            return ""  # The glossary has nearly every character, so it would find words in any jumble of them.
        return language if language in dict(statistics.collection.languages) else ""

    def _weighed(self, query: Query, feedback: Sequence[QueryTerm], language: str, statistics: TermStatistics) -> Plan:
        """Weigh a query's words and the feedback, and the words' glosses if a language is given."""
        glosses = glosses_of(query, language, self.analyzer, statistics) if language else {}
        if not glosses:
            return statistics.weigher.plan(query, feedback, for_results=self.for_results)
        each_gloss = tuple(gloss for some in glosses.values() for gloss in some)
        typed = [word.leaf for word in without_stop_words(query.words)]
        doc_freqs = statistics.doc_freqs([*typed, *(gloss.leaf for gloss in each_gloss)])
        terms = gloss_terms(glosses, language, doc_freqs, statistics.collection.pages, self.ranking.coverage)
        # A question on another subject still has a common word or two. Their glosses alone must not give it hits.
        if any(doc_freqs[leaf] for leaf in typed) or all(leaf in glosses for leaf in typed):
            query = replace(query, tree=with_optional(query.tree, [term.leaf for term in terms]))
        plan = statistics.weigher.plan(query, [*feedback, *terms], for_results=self.for_results)
        if not self.for_results:
            return plan
        highlights = plan.highlights + gloss_highlights(glosses, doc_freqs, plan.statistics.pages)
        return replace(plan, glosses=each_gloss, highlights=list(dict.fromkeys(highlights)))

    def _collapse(self, query: Query, wanted: WantedVersion, versions: Sequence[str]) -> Collapse:
        """Say how a member of each group is chosen. An example stands for its group, so that none of that is a hit."""
        first: list[Node] = []
        if query.pasted_ids:
            first.append(Boolean("and", (PageSet(query.pasted_ids), query.tree)))
        if self.examples.pages and not query.words:
            first.append(PageSet(tuple(page_id(page.url) for page in self.examples.pages)))
        return Collapse(
            tree=query.tree,
            words=tuple(dict.fromkeys(word.leaf for word in subject_words(query, versions))),
            first=Boolean("or", tuple(first)),
            wanted=wanted,
            languages=preferred_languages(query, self.reader),
        )

    def _has_meaning(self, query: Query) -> bool:
        """Test whether to search by meaning. Prefixes, URLs and bare codes are not, as their embeddings are noise."""
        if not self.uses_meaning or query.pasted_ids or any(isinstance(word.leaf, Prefix) for word in query.words):
            return False
        return not query.words or bool(words_with_meaning(query))

    def _embedded(self, query: Query, statistics: TermStatistics) -> QueryVector | str | None:
        """Return the query's vector, the code of a notice if embedding failed, or None if no vector is wanted."""
        return statistics.embed(asked_text(query)) if query.words and self._has_meaning(query) else None

    def _vectors(self, query: Query, own: QueryVector | str | None) -> list[QueryVector]:
        """Return the examples' vector and the query's own, where they have one."""
        vectors = [mean_vector(self.examples.vectors)] if self.examples.vectors and self._has_meaning(query) else []
        return [*vectors, own] if isinstance(own, QueryVector) else vectors

    def _feedback(self, query: Query, statistics: TermStatistics) -> Sequence[QueryTerm]:
        """Return the terms of the examples, or for a long English query those of its own first hits."""
        # A query of n words, each of weight 1, is a vector of length sqrt(n). Feedback's `length` is scaled to that.
        if self.examples.pages:
            length = math.sqrt(len(without_stop_words(query.words)) or 1)
            return rocchio_terms(self.examples.pages, length, self.analyzer, statistics, statistics.collection.pages)
        if self.options.model != "web" or not self.ranking.feedback or len(query.words) < _LONG_QUERY:
            return ()
        words = without_stop_words(query.words)
        if len(words) < _LONG_QUERY or any(word.cjk for word in words):
            return ()
        length = self.ranking.feedback * math.sqrt(len(words))
        best = statistics.best_pages(query, OPENING)
        return rocchio_terms(best, length, self.analyzer, statistics, statistics.collection.pages)

    def _like_examples(self, tree: Node, terms: Sequence[QueryTerm]) -> Node:
        """Build the tree for a query with no words. It matches other pages that have any of the examples' terms."""
        similar = Boolean("or", tuple(term.leaf for term in terms))
        others = none_of(PageSet(tuple(page_id(page.url) for page in self.examples.pages)))
        return Boolean("and", (similar, others) if tree == NOTHING else (similar, others, tree))
