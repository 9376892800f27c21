"""Letting pages in the other language compete with those in the query's.

They are behind in two ways. They have none of the query's words, so they score for its glosses. And an encoder puts a
question nearer to any text in its own language, so their score by meaning is raised, by as much as the words leave
open: not at all if some page has every word, and most if no page has any. It is raised less where few pages are in
that language, since those are mostly the untranslated rest of a site, and seldom the answer.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from indexer.query.tree import Alternatives, Boolean, Filter, Leaf, Term, none_of
from indexer.ranking.fusion import words_with_meaning
from indexer.ranking.plan import CollectionStatistics, Highlight
from indexer.ranking.similarity import bm25_idf
from indexer.ranking.vectors import OtherLanguage
from indexer.ranking.weights import QueryTerm
from indexer.rewriting.glosses import Gloss
from indexer.rewriting.rewrite import Query, without_stop_words


class _Weights(NamedTuple):
    gloss: float  # A gloss counts for this much, beside 1 for an English word that was typed.
    lift: float  # A score by meaning is raised by at most this share.


# The key is the other language. A Chinese word scores for its characters and their pairs too, so English needs more.
# A Chinese gloss must count for at most 1, since its weight is taken from the English word's.
_WEIGHTS = {"en": _Weights(gloss=1.5, lift=0.8), "zh": _Weights(gloss=0.75, lift=0.3)}
_FULL_LIFT = 1 / 3  # A language with a smaller share of the pages gets less lift, in proportion.


def gloss_terms(
    glosses: Mapping[Leaf, Sequence[Gloss]], language: str, doc_freqs: Mapping[Leaf, int], pages: int, coverage: float
) -> list[QueryTerm]:
    """Make one term of each word's glosses. `coverage` is the bonus for a word's presence.

    Chinese pages often have an English word beside its gloss, and must not score twice for it. So the word is a member
    of that term too, and its own term gives up as much. A page that has only the word scores what it would have.
    """
    weight, terms = _WEIGHTS[language].gloss, []
    for word, some in glosses.items():
        leaf, label, doc_freq = _any_of(some), f"gloss of {some[0].typed}", _pages(word, some, doc_freqs)
        if language == "zh" and isinstance(word, Term) and doc_freqs[word]:
            leaf, label = Alternatives((word, *leaf.members)), f"{some[0].typed} or its gloss"
            moved = weight * bm25_idf(pages, doc_freq) / bm25_idf(pages, doc_freqs[word])
            terms.append(QueryTerm(word, label, -moved, -moved * coverage, doc_freq=doc_freqs[word]))
        terms.append(QueryTerm(leaf, label, weight, weight * coverage, doc_freq=doc_freq))
    return terms


def gloss_highlights(
    glosses: Mapping[Leaf, Sequence[Gloss]], doc_freqs: Mapping[Leaf, int], pages: int
) -> list[Highlight]:
    """Return what to mark of the glosses, in pages that lack the word. Those of one width score as one term."""
    return [
        Highlight(_any_of(list(alike)), width, bm25_idf(pages, _pages(word, some, doc_freqs)), unless=word)
        for word, some in glosses.items()
        for width, alike in groupby(sorted(some, key=lambda each: each.width), lambda each: each.width)
    ]


def other_language_of(
    query: Query, language: str, doc_freqs: Mapping[Leaf, int], statistics: CollectionStatistics
) -> OtherLanguage:
    """Say which pages have their score by meaning raised, and by how much.

    Codes, numbers and the Latin names in a Chinese query are written alike in both languages. So a page must have those
    of them that any page has. An English page that has the query's Chinese words is partly translated, and not behind.
    """
    words, meant = without_stop_words(query.words), words_with_meaning(query)
    untranslated = [word.leaf for word in words if word not in meant or (language == "en" and not word.cjk)]
    idfs = {word.leaf: bm25_idf(statistics.pages, doc_freqs[word.leaf]) for word in words}
    total = sum(idfs.values())
    required = [leaf for leaf in untranslated if doc_freqs[leaf]]
    docs = dict(statistics.languages)
    return OtherLanguage(
        pages=Boolean("and", (Filter("lang", language), *required, none_of(*(w.leaf for w in words if w.cjk)))),
        lift=_WEIGHTS[language].lift * min(docs[language] / sum(docs.values()) / _FULL_LIFT, 1),
        shares=tuple((leaf, idf / total) for leaf, idf in idfs.items()),
    )


def _any_of(glosses: Sequence[Gloss]) -> Alternatives:
    return Alternatives(tuple(each.leaf for each in glosses))


def _pages(word: Leaf, glosses: Sequence[Gloss], doc_freqs: Mapping[Leaf, int]) -> int:
    """Return the count that gives a word's glosses their IDF. They are never rarer than the word itself."""
    return max(doc_freqs[word], *(doc_freqs[each.leaf] for each in glosses))
