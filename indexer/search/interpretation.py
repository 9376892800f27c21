"""Deciding what a query asks for, from its text and the collection's evidence."""

from collections.abc import Set

from indexer.analysis.query_analyzer import QueryAnalyzer
from indexer.errors import QueryError
from indexer.query.parser import parse
from indexer.query.rewrite import Query, Rewriter
from indexer.query.synonyms import SynonymMap
from indexer.query.tree import Boolean, Prefix
from indexer.search.options import SearchOptions
from indexer.search.plan import Plan
from indexer.search.results import Notice
from indexer.search.searchable import Searchable
from indexer.search.weights import Weigher
from indexer.suggest.spelling import Speller


class Interpretation:
    def __init__(
        self,
        options: SearchOptions,
        searchable: Searchable,
        analyzer: QueryAnalyzer,
        synonyms: SynonymMap,
        weigher: Weigher,
    ) -> None:
        self._options, self._searchable, self._analyzer, self._weigher = options, searchable, analyzer, weigher
        self._compounds: Set[str] = frozenset()
        self.notices: list[Notice] = []
        self._as_typed = self.query = self._rewrite(options.query)
        if options.match == "any":
            self._split_unknown_compounds()

    def relax(self) -> bool:
        """Move on to a looser reading of a query that has found nothing. False if there is none."""
        return False

    def suggestion(self) -> str | None:
        """A corrected query, if there is one and it has hits."""
        weigher = self._weigher
        speller = Speller(
            self._analyzer.analyzer, weigher.doc_freqs, self._searchable.expand_word, weigher.statistics.pages
        )
        if not (text := speller.corrected(self._as_typed)):
            return None
        try:
            plan = Plan(
                self._options.model, self._rewrite(text).tree, weigher.field_ids, weigher.fields, weigher.statistics
            )
        except QueryError:  # the correction has made it too long
            return None
        return text if self._searchable.search(plan, 0, True).total else None

    def _rewrite(self, text: str) -> Query:
        options = self._options
        parsed = parse(text, literal=options.syntax == "literal")
        query = Rewriter(parsed, self._analyzer, options.match, options.model == "bm25", self._compounds).rewrite()
        if filters := options.filters():
            query.tree = Boolean("and", (*filters, query.tree) if text.strip() else filters)
        return query

    def _split_unknown_compounds(self) -> None:
        words = [word for word in self.query.words if len(word.terms) > 1 and not isinstance(word.leaf, Prefix)]
        if compounds := list(filter(self._analyzer.is_compound, words)):
            doc_freqs = self._weigher.doc_freqs([word.leaf for word in compounds])
            self._compounds = {word.folded for word in compounds if not doc_freqs[word.leaf]}
            self.query = self._rewrite(self.query.text) if self._compounds else self.query
