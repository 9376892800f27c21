"""From a query's lexemes to what it asks for.

plain   := operand*
boolean := all ("OR" all)*
all     := unary ("AND"? unary)*
unary   := "NOT" unary | sign? field? "(" boolean ")" | operand
operand := sign? field? (text | text "*" | '"' text '"')
"""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from urllib.parse import quote

from indexer.analysis.query_analyzer import Pattern, QueryAnalyzer, Word, in_a_row, without_stop_words
from indexer.analysis.urls import ascii_name, page_id
from indexer.index.terms import IDENTIFIER, TERM
from indexer.query.errors import refusal
from indexer.query.lexer import FILTERS, Lexeme, lex
from indexer.query.limits import DEEPEST_NESTING, LONGEST_QUERY, MOST_PREFIXES
from indexer.query.tree import NOTHING, Clause, Filter, Has, Join, Match, Passage, Query

_URL = re.compile(r"https?://[^/]", re.IGNORECASE)
_PARTS = re.compile(r"(?P<scheme>https?)://(?P<name>[^/?]*?)(?P<port>:\d+)?(?:/|(?=\?)|$)(?P<rest>.*)", re.I | re.A)
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def parse(text: str, language: QueryAnalyzer, match: Match, *, stop_words_match: bool = False) -> Query:
    """With `stop_words_match`, a page that has only a stop word is a hit under `any`."""
    _check_length(text)
    lexemes, boolean = lex(text)
    if text.count("*") > MOST_PREFIXES:
        _check_prefixes(language, lexemes)
    if boolean:
        parser = _Boolean(text, language, lexemes)
        return Query(text, parser.whole(), parser.passages)
    return _plain(text, language, lexemes, match, stop_words_match)


def literal(text: str, language: QueryAnalyzer, match: Match, *, stop_words_match: bool = False) -> Query:
    """Plain words, with no syntax."""
    _check_length(text)
    words = language.words(text)
    return Query(text, _loose(words, words, match, stop_words_match) if words else NOTHING, [Passage(words)])


def address_ids(url: str) -> tuple[int, ...]:
    """The ids that a page may have, given its URL as a browser shows it."""
    spelt = url.partition("#")[0].strip()
    if parts := _PARTS.fullmatch(spelt):
        scheme, port = parts["scheme"].lower(), parts["port"] or ""
        port = "" if port == _USUAL_PORTS[scheme] else port
        spelt = f"{scheme}://{ascii_name(parts['name'])}{port}/{parts['rest']}"
    spelt = quote(spelt, safe="%/:?=&;,+@!$'()*~[]", errors="replace")
    return tuple(dict.fromkeys(map(page_id, (url, spelt))))


def any_of(ids: Iterable[int]) -> Join:
    return Join("or", tuple(Filter("id", str(each)) for each in ids))


def _check_length(text: str) -> None:
    if len(text) > LONGEST_QUERY:
        raise refusal("too_long", length=len(text), limit=LONGEST_QUERY)


def _check_prefixes(language: QueryAnalyzer, lexemes: Sequence[Lexeme]) -> None:
    """Each can cost as much as thousands of words."""
    terms = [lexeme for lexeme in lexemes if lexeme.field not in FILTERS]
    prefixes = [word for lexeme in terms for word in _words(language, lexeme) if word.pattern.prefix]
    if len(prefixes) > MOST_PREFIXES:
        raise refusal("too_many_prefixes", prefixes[MOST_PREFIXES].start, limit=MOST_PREFIXES)


def _plain(text: str, language: QueryAnalyzer, lexemes: list[Lexeme], match: Match, stop_words_match: bool) -> Query:
    passages: list[Passage] = []
    loose: list[Word] = []
    required: list[Clause] = []
    excluded: list[Clause] = []
    filters: list[Lexeme] = []
    addresses: tuple[int, ...] = ()
    for lexeme in lexemes:
        if lexeme.field in FILTERS:
            filters.append(lexeme)
        elif words := _words(language, lexeme):
            if lexeme.sign == "-":
                excluded.append(_operand(words, lexeme))
                continue
            passages.append(Passage(words, lexeme.quoted))
            if lexeme.sign or lexeme.field or lexeme.quoted:
                required.append(_operand(words, lexeme))
            else:
                loose += words
                addresses += address_ids(lexeme.text) if len(words) > 1 and _URL.match(lexeme.text) else ()
    if loose and (match == "all" or not required):
        every = [word for passage in passages for word in passage.words] if required else loose
        clause = _loose(loose, every, match, stop_words_match)
        required.append(Join("or", (clause, any_of(addresses))) if addresses else clause)
    required += _narrowing(text, filters)
    if excluded:
        required.append(Join("none", tuple(excluded)))
    return Query(text, _all_of(required) if required else NOTHING, passages, addresses)


def _narrowing(text: str, filters: Sequence[Lexeme]) -> list[Clause]:
    """A page has one site, one category and so on, so naming two can only mean either."""
    groups: dict[str, list[Clause]] = {}
    for lexeme in filters:
        groups.setdefault("-" if lexeme.sign == "-" else lexeme.field, []).append(_filter(text, lexeme))
    return [
        Join("none" if name == "-" else "and" if name in ("after", "before") else "or", tuple(choices))
        for name, choices in groups.items()
    ]


def _loose(words: Sequence[Word], every: Sequence[Word], match: Match, stop_words_match: bool) -> Join:
    if (match == "all" or not stop_words_match) and not all(word.stop for word in every):
        words = [word for word in words if not word.stop]
    return Join("and" if match == "all" else "or", tuple([Has(word.pattern) for word in words]))


def _all_of(clauses: Sequence[Clause]) -> Clause:
    return clauses[0] if len(clauses) == 1 else Join("and", tuple(clauses))


def _words(language: QueryAnalyzer, lexeme: Lexeme) -> list[Word]:
    words = language.words(lexeme.text, lexeme.start)
    if words and lexeme.text[-1] == "*" and not lexeme.quoted and not words[-1].cjk:
        last = words[-1]
        tail = lexeme.text[last.start - lexeme.start + len(last.typed) :]
        if tail in ("*", ".*"):
            begins = last.folded + tail[:-1]
            pattern = Pattern((begins,), kind=IDENTIFIER if "." in begins or "_" in begins else TERM, prefix=True)
            words[-1] = last._replace(typed=last.typed + tail, pattern=pattern, stop=False)
    return words


def _operand(words: Sequence[Word], lexeme: Lexeme) -> Clause:
    patterns = [in_a_row(words)] if lexeme.quoted else [word.pattern for word in without_stop_words(words)]
    return _all_of([Has(pattern, lexeme.field == "title") for pattern in patterns])


def _filter(text: str, lexeme: Lexeme) -> Filter:
    value = text[lexeme.start : lexeme.start + len(lexeme.text)] if lexeme.field == "category" else lexeme.text
    if lexeme.field in ("after", "before"):
        try:
            value = date.fromisoformat(value).isoformat().replace("-", "")
        except ValueError:
            raise refusal("bad_date", lexeme.start, field=lexeme.field) from None
    return Filter(lexeme.field, value)


class _Boolean:
    def __init__(self, text: str, language: QueryAnalyzer, lexemes: list[Lexeme]) -> None:
        self._text, self._language, self._lexemes = text, language, lexemes
        self._at = 0
        self.passages: list[Passage] = []

    def whole(self) -> Clause:
        # `a OR b site:x` narrows all of the query, unless its first half names a site of its own.
        lexemes, end = self._lexemes, len(self._lexemes)
        while lexemes[end - 1].field in FILTERS and not lexemes[end - 1].symbol:
            if lexemes[end - 2].symbol not in ("", ")"):
                break
            end -= 1
        earlier = {lexeme.field for lexeme in lexemes[:end]}
        self._lexemes = lexemes[:end] + [lexeme for lexeme in lexemes[end:] if lexeme.field in earlier]
        narrowing = _narrowing(self._text, [lexeme for lexeme in lexemes[end:] if lexeme.field not in earlier])
        clause = self._either(0, True, "")
        if self._at < len(self._lexemes):
            raise refusal("unopened_parenthesis", self._lexemes[self._at].start)
        return _all_of([clause or NOTHING, *narrowing])

    def _next(self) -> str | None:
        return self._lexemes[self._at].symbol if self._at < len(self._lexemes) else None

    def _take(self, symbol: str) -> bool:
        found = self._next() == symbol
        self._at += found
        return found

    def _either(self, depth: int, wanted: bool, field: str) -> Clause | None:
        """None stands for text with no words in it, such as a dash, which asks for nothing."""
        choices = [self._each(depth, wanted, field)]
        while self._take("OR"):
            choices.append(self._each(depth, wanted, field))
        return Join("or", kept) if (kept := tuple(filter(None, choices))) else None

    def _each(self, depth: int, wanted: bool, field: str) -> Clause | None:
        clauses = [self._unary(depth, wanted, field)]
        while self._take("AND") or self._next() not in (None, "OR", ")"):
            clauses.append(self._unary(depth, wanted, field))
        return _all_of(kept) if (kept := tuple(filter(None, clauses))) else None

    def _unary(self, depth: int, wanted: bool, field: str) -> Clause | None:
        if self._next() in (None, "AND", "OR", ")"):
            after = self._lexemes[max(self._at - 1, 0)]
            raise refusal("no_term_after" if self._at else "no_term_before", after.start, operator=after.text)
        lexeme = self._lexemes[self._at]
        lexeme = lexeme._replace(field=lexeme.field or field)
        symbol, negated = self._next(), lexeme.sign == "-"
        self._at += 1
        if symbol and depth == DEEPEST_NESTING:
            raise refusal("too_deep", lexeme.start, limit=DEEPEST_NESTING)
        clause: Clause | None = None
        if symbol == "NOT":
            clause, negated = self._unary(depth + 1, not wanted, field), True
        elif symbol:
            clause = self._either(depth + 1, wanted != negated, lexeme.field)
            if not self._take(")"):
                raise refusal("unclosed_parenthesis", lexeme.start)
        elif lexeme.field in FILTERS:
            clause = _filter(self._text, lexeme)
        elif words := _words(self._language, lexeme):
            clause = _operand(words, lexeme)
            self.passages += [Passage(words, lexeme.quoted)] if wanted != negated else []
        return Join("none", (clause,)) if clause and negated else clause
