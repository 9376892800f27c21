"""Completing the word that is being typed."""

from collections.abc import Callable, Sequence

from indexer.analysis.query_analyzer import QueryAnalyzer
from indexer.arrayfile import Array
from indexer.index.terms import BODY
from indexer.query.lexer import FILTERS, lex
from indexer.query.limits import LONGEST_QUERY
from indexer.query.rewrite import phrase_of
from indexer.query.tree import Phrase, Term
from indexer.suggest.vocabulary import ExpandWord

_TAIL = 40  # characters looked at
_CANDIDATES = 24

FieldDocFreqs = Callable[[Sequence[Term | Phrase], tuple[int, ...]], Array]


def completions(typed: str, analyzer: QueryAnalyzer, doc_freqs: FieldDocFreqs, expand_word: ExpandWord) -> list[str]:
    """Whole queries. Words that follow the one before them in some page come first, then the commonest."""
    start = max(len(typed) - _TAIL, 0)
    words = analyzer.words(typed[start:], start) if len(typed) <= LONGEST_QUERY else []
    if not words or words[-1].end < len(typed.removesuffix(".")):
        return []
    if any(lexeme.field in FILTERS for lexeme in lex(typed)[0][-1:]):  # a site or a date is no word of the pages
        return []
    # Where a word begins in unfinished Chinese is a guess, so the longest ending that leads anywhere is taken.
    first = len(words) - 1
    while first and words[first - 1].touches(words[first]):
        first -= 1
    for at in range(first, len(words)):
        prefix = analyzer.analyzer.fold(typed[words[at].start :])
        found = [word for word in expand_word(prefix, "prefix") if word != prefix and word not in analyzer.stop_words]
        if found := found[:_CANDIDATES]:
            if at:
                phrases = [phrase_of([words[at - 1], *analyzer.words(word, words[at].start)]) for word in found]
                found = [found[row] for row in (-doc_freqs(phrases, (BODY,))[:, 0]).argsort(kind="stable")]
            return [typed + word[len(prefix) :] for word in found]
    return []
