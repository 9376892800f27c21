"""Deciding what a query asks for, from its text and the collection's evidence."""

import re
from collections.abc import Iterator

from msgspec import structs

from indexer.analysis.query_analyzer import QueryAnalyzer
from indexer.analysis.stemming import stem
from indexer.errors import QueryError
from indexer.query import intent, relaxation
from indexer.query.lexer import FILTERS, OPERATORS, Lexeme, lex
from indexer.query.limits import LONGEST_QUERY
from indexer.query.notices import MESSAGES
from indexer.query.parser import ParsedQuery, parse
from indexer.query.rewrite import Match, Query, Rewriter
from indexer.query.synonyms import SynonymMap
from indexer.query.tree import Boolean, Node, Prefix, Term
from indexer.query.variants import Evidence, Spellings, Variants, add_regional_words, add_synonyms
from indexer.search.options import SearchOptions, Syntax
from indexer.search.plan import Plan
from indexer.search.results import Notice
from indexer.search.searchable import Searchable
from indexer.search.weights import Weigher
from indexer.suggest.spelling import Speller

_EVIDENCE_PAGES = 10
_SHORTEST_MESSAGE = 3  # bare words, beside which a quoted name may be only part of a pasted message
_NEGATION = re.compile(rf"(?:(?<![^\s(])[-－](?=[^\s\d-])|\bNOT\s+)(?!(?i:{'|'.join(sorted(FILTERS))})[:：])")


class Interpretation:
    def __init__(
        self,
        options: SearchOptions,
        searchable: Searchable,
        analyzer: QueryAnalyzer,
        synonyms: SynonymMap,
        weigher: Weigher,
    ) -> None:
        self._options, self._searchable, self._analyzer = options, searchable, analyzer
        self._synonyms, self._weigher = synonyms, weigher
        self._field_names = weigher.statistics.field_names
        self.notices: list[Notice] = []
        self._parsed, self.query = self._read(options.query, self.notices)
        self._as_typed, self._corrected = self.query, False
        self._offered: tuple[str | None, bool] | None = None

    @property
    def is_boolean(self) -> bool:
        return self._parsed.expression is not None

    def relax(self) -> bool:
        """Move on to a looser reading of a query that has found nothing. False if there is none."""
        text, parsed, match = self._options.query, self._parsed, self._options.match
        if self._options.syntax != "auto" or self.query is not self._as_typed or not self.query.words:
            return False
        offer, sure = self._offer()
        if offer and sure:
            self._corrected, self.notices[:] = True, [_notice("corrected", text, "strict", typed=text, shown=offer)]
            self.query = self._read(offer, self.notices)[1]
            return True
        steps: list[tuple[str, ParsedQuery, Match]] = [
            ("relaxed_phrases", relaxation.without_phrases(parsed), match),
            ("relaxed_words", relaxation.with_any_word(parsed), "any"),
        ]
        for code, looser, looser_match in steps:
            if (looser, looser_match) == (parsed, match):
                continue
            query = self._rewrite(looser, looser_match)
            if self._has_hits(query.tree):  # no notice tells of a step that made no difference
                self.notices.append(_notice(code, text, "strict"))
                self.query = query
                return True
        return False

    def suggestion(self) -> str | None:
        """A corrected query, if there is one that has hits and is not already being shown."""
        return None if self._corrected else self._offer()[0]

    def _offer(self) -> tuple[str | None, bool]:
        """Kept by hand: before Python 3.12, a cached_property holds one lock for all threads."""
        self._offered = self._offered or self._find_offer()
        return self._offered

    def _find_offer(self) -> tuple[str | None, bool]:
        weigher = self._weigher
        speller = Speller(
            self._analyzer.analyzer, weigher.doc_freqs, self._searchable.expand_word, weigher.statistics.pages
        )
        if not (text := speller.corrected(self._as_typed)):
            return None, False
        try:
            return (text, speller.sure) if self._has_hits(self._read(text, [])[1].tree) else (None, False)
        except QueryError:  # the correction has made it too long
            return None, False

    def _read(self, text: str, notices: list[Notice]) -> tuple[ParsedQuery, Query]:
        syntax, match = self._options.syntax, self._options.match
        if syntax != "auto":
            query = self._rewrite(
                parsed := parse(text, literal=syntax == "literal", field_names=self._field_names), match
            )
        else:
            if len(text) > LONGEST_QUERY:
                text = text[:LONGEST_QUERY]
                notices.append(_notice("shortened", text, "auto", limit=f"{LONGEST_QUERY:,}"))
            said: list[Notice] = []
            try:
                query = self._rewrite(parsed := self._as_meant(text, said), match)
                self._weigher.doc_freqs([word.leaf for word in query.words if isinstance(word.leaf, Prefix)])
                notices += said
            except QueryError:
                query = self._rewrite(parsed := parse(text, literal=True), match)
                notices.append(_notice("read_as_text", text, "strict"))
        if not parsed.literal and (parsed.expression or not text.replace(" ", "").isalnum()):
            notices += _warnings(parsed)
        return parsed, query

    def _as_meant(self, text: str, notices: list[Notice]) -> ParsedQuery:
        def written(pattern: re.Pattern[str]) -> bool:
            plan = self._weigher.plan(self._rewrite(parse(text, literal=True), "any"))
            hits = self._searchable.search(plan, _EVIDENCE_PAGES, False).hits
            return any(pattern.search(f"{p.title}\n{p.text}") for p in self._searchable.pages([hit.id for hit in hits]))

        def is_topic(word: str) -> bool:
            return (
                word not in self._analyzer.stop_words and self._weigher.doc_freqs([term := Term(stem(word))])[term] > 0
            )

        lexemes, boolean = lex(text, field_names=self._field_names)
        options = intent.options_among(text, lexemes, written, is_topic)
        as_words = [f"-{each.text}" for each in options]
        if boolean and (options or intent.operators_are_words(lexemes, self._analyzer.stop_words, written)):
            as_words += [each.text for each in lexemes if each.symbol in OPERATORS]
        elif boolean:
            return parse(text, field_names=self._field_names)
        if as_words:
            notices.append(_notice("read_as_words", text, "strict", words=" ".join(dict.fromkeys(as_words))))
        starts = {each.start for each in options}
        operands = [
            Lexeme(each.text, each.start) if each.start in starts else each
            for each in lex(text, operators=False, field_names=self._field_names)[0]
        ]
        return self._without_pasted_quotes(ParsedQuery(text, operands), notices)

    def _without_pasted_quotes(self, parsed: ParsedQuery, notices: list[Notice]) -> ParsedQuery:
        """A message quotes the user's own file or table. A page that has that name by chance is not the answer."""
        names = [
            each for each in parsed.operands if each.quoted and not each.sign + each.field and " " not in each.text
        ]
        if not names:
            return parsed
        others = structs.replace(parsed, operands=[each for each in parsed.operands if each not in names])
        if len((message := self._rewrite(others, "all")).words) < _SHORTEST_MESSAGE:
            return parsed
        if self._has_hits(self._rewrite(parsed, "all").tree) or not self._has_hits(message.tree):
            return parsed
        notices.append(_notice("quotes_ignored", parsed.text, "strict", words=_listed(names)))
        return others

    def _rewrite(self, parsed: ParsedQuery, match: Match) -> Query:
        options, compounds = self._options, frozenset[str]()
        rewriter = Rewriter(parsed, self._analyzer, match, options.model == "bm25")
        query = rewriter.rewrite()
        variants = self._variants(query)
        if match == "any" and (compounds := self._unknown_compounds(query, variants)):
            query = rewriter.rewrite(compounds)
            variants = self._variants(query)
        if variants:
            query = rewriter.rewrite(compounds, variants)
        if filters := options.filters():
            query.tree = Boolean("and", (*filters, query.tree) if parsed.text.strip() else filters)
        return query

    def _variants(self, query: Query) -> Variants:
        """The classic models keep to their formulas, and take only what the owner asks for."""
        variants: Variants = {}
        weigher, analyzer = self._weigher, self._analyzer
        if self._synonyms:
            add_synonyms(variants, query, self._synonyms)
        if self._options.model == "web":
            evidence = Evidence(
                weigher.statistics.version, weigher.doc_freqs, self._searchable.expand_word, self._has_hits
            )
            Spellings(analyzer, evidence).add(variants, query)
            if not query.text.isascii():
                add_regional_words(variants, query, analyzer, weigher.doc_freqs)
        return variants

    def _unknown_compounds(self, query: Query, variants: Variants) -> frozenset[str]:
        words = [word for word in query.words if len(word.terms) > 1 and not isinstance(word.leaf, Prefix)]
        if not (compounds := [w for w in words if self._analyzer.is_compound(w) and w.start not in variants]):
            return frozenset()
        doc_freqs = self._weigher.doc_freqs([word.leaf for word in compounds])
        return frozenset(word.folded for word in compounds if not doc_freqs[word.leaf])

    def _has_hits(self, tree: Node) -> bool:
        weigher = self._weigher
        plan = Plan(self._options.model, tree, weigher.field_ids, weigher.fields, weigher.statistics)
        return self._searchable.search(plan, 0, True).total > 0


def _notice(code: str, query: str, syntax: Syntax, **values: str) -> Notice:
    return Notice(code, MESSAGES[code].format(**values), values, query, syntax)


def _listed(lexemes: list[Lexeme]) -> str:
    return ", ".join(f'"{each.text}"' if each.quoted else each.text for each in lexemes)


def _warnings(parsed: ParsedQuery) -> Iterator[Notice]:
    """What the syntax did that its writer may not have known of."""
    text = parsed.text
    if excluded := relaxation.excluded(parsed):
        yield _notice("excluded", _NEGATION.sub("", text), "auto", words=_listed(excluded))
    for operand in parsed.operands:
        if not operand.quoted and operand.text[0] == '"' and '"' not in text[operand.start + 1 :]:
            yield _notice("unclosed_quote", text.rstrip() + '"', "auto", words=text[operand.start + 1 :].strip())
