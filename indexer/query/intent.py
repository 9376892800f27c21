"""Whether a minus or a capital NOT was meant as syntax, or came with a pasted command."""

import re
from collections.abc import Callable, Sequence, Set

from indexer.query.lexer import OPERATORS, Lexeme

# Whether the best pages for some words have text that matches a pattern.
WrittenInPages = Callable[[re.Pattern[str]], bool]

# No word looks so: one letter, a capital inside, or a value.
_OPTION = re.compile(r"[A-Za-z]|[A-Z][a-z]|[A-Za-z]+[a-z][A-Z]\S*|[A-Z]{2,}[a-z]\S*|\S*[=:]\S*")
# Options run together look like abbreviations: `tar -xzf`, but `server -php`.
_CLUSTER = re.compile(r"[a-z]{2}|[b-df-hj-np-tv-xz]+")
_LONG_OPTION = re.compile(r"(?<!\S)--[A-Za-z]")
_SHORTEST_STATEMENT = 3  # words beside the operators


def options_among(
    query: str, lexemes: Sequence[Lexeme], written: WrittenInPages, is_topic: Callable[[str], bool]
) -> list[Lexeme]:
    """Those with a minus, if they are a command's options. A command has several, so one sign of it decides all."""
    signed = [each for each in lexemes if each.sign == "-" and not (each.quoted or each.field) and each.text.isascii()]
    if not signed or _LONG_OPTION.search(query) or any(_OPTION.fullmatch(each.text) for each in signed):
        return signed
    clusters = [each for each in signed if _CLUSTER.fullmatch(each.text)]
    if not all(is_topic(each.text) for each in clusters):
        return signed
    forms = [rf"(?<![^\s\[(|])-{re.escape(each.text)}" for each in signed]
    for each in clusters:  # as in `tar xzf`
        forms += [rf"\b{re.escape(word)} {each.text}" for word in query[: each.start - 1].split()[-1:]]
    return signed if written(re.compile(rf"(?:{'|'.join(forms)})(?!\w)")) else []


def operators_are_words(lexemes: Sequence[Lexeme], stop_words: Set[str], written: WrittenInPages) -> bool:
    """As in `IS NOT NULL` or `CREATE OR REPLACE`."""
    others = [each.text for each in lexemes if not each.symbol]
    if len(others) >= _SHORTEST_STATEMENT and all(text.isupper() and text.isascii() for text in others):
        return True
    pairs = []
    for at, operator in enumerate(lexemes):
        for side in (at - 1, at + 1) if operator.symbol in OPERATORS else ():
            if 0 <= side < len(lexemes) and (word := lexemes[side].text).isupper() and not lexemes[side].symbol:
                if operator.text == "NOT" and len(word) > 1 and word.lower() in stop_words:
                    return True
                pairs.append(r"\s".join(map(re.escape, (word, operator.text) if side < at else (operator.text, word))))
    return bool(pairs) and written(re.compile(rf"\b(?:{'|'.join(pairs)})\b"))
