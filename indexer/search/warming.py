"""Running every kernel that a query can need, once."""

from indexer.analysis import tokens
from indexer.analysis.folding import fold
from indexer.config import Ranking
from indexer.search.engine import Engine, Request, read_query
from indexer.search.view import View
from indexer.search.words import Language

_ENOUGH_TO_COMPILE = "词 a " * 70_000


def warm_up(view: View, language: Language, weights: Ranking) -> None:
    analysis = language.analysis
    codes = fold(analysis.alphabet, _ENOUGH_TO_COMPILE.encode()).codes
    tokens.scan(codes, analysis.cut_codes(codes))
    analysis.spaced(_ENOUGH_TO_COMPILE)
    # A kernel runs only for words that the index has, so these come from one of its pages.
    source = view.source()
    for part in view.snapshot.parts[:1]:
        for page in source.pages(part.segment.ids[part.live][:5].tolist()):
            opening = " ".join(word.typed for word in language.words(page.text[:60])[:3])
            for text in f"{opening} zzxqy", f'"{opening}"':
                Engine(view.source(), language, weights, Request(text)).results()
                view.shortcut.parsed(read_query(text, language, "bm25", "any", False), 1)
