"""Completing the word that is being typed."""

from indexer.analysis.query_analyzer import QueryAnalyzer, in_a_row
from indexer.index.terms import BODY
from indexer.query.lexer import FILTERS, lex
from indexer.query.limits import LONGEST_QUERY
from indexer.search.searchable import Searchable

_TAIL = 40  # characters looked at
_CANDIDATES = 24


def completions(source: Searchable, language: QueryAnalyzer, typed: str, limit: int) -> list[str]:
    """Whole queries. Words that follow the one before them in some page come first, then the commonest."""
    start = max(len(typed) - _TAIL, 0)
    words = language.words(typed[start:], start) if len(typed) <= LONGEST_QUERY else []
    if not words or words[-1].start + len(words[-1].typed) < len(typed.removesuffix(".")):
        return []
    if any(lexeme.field in FILTERS for lexeme in lex(typed)[0][-1:]):  # a site or a date is no word of the pages
        return []
    # Where a word begins in unfinished Chinese is a guess, so the longest ending that leads anywhere is taken.
    first = len(words) - 1
    while first and words[first - 1].touches(words[first]):
        first -= 1
    for at in range(first, len(words)):
        prefix = language.analyzer.fold(typed[words[at].start :])
        pages = source.spellings("beginning", prefix)
        if found := [word for word in pages if word != prefix and word not in language.stop_words][:_CANDIDATES]:
            if at:
                patterns = [in_a_row([words[at - 1], *language.words(word, words[at].start)]) for word in found]
                found = [found[row] for row in (-source.frequencies(patterns, (BODY,))[:, 0]).argsort(kind="stable")]
            return [typed + word[len(prefix) :] for word in found[:limit]]
    return []
