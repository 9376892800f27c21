"""A parsed query: which pages match, and which words to rank them by."""

from typing import Literal, NamedTuple

from indexer.analysis.query_analyzer import Pattern, Word

Match = Literal["any", "all"]
MATCHES = ("any", "all")


class Has(NamedTuple):
    pattern: Pattern
    in_title: bool = False


class Filter(NamedTuple):
    name: str  # site, category, lang, filetype, after, before; or, with no syntax, host or id
    value: str


class Join(NamedTuple):
    """With no clauses, `and` and `none` match every page and `or` matches none."""

    operator: Literal["and", "or", "none"]
    clauses: tuple["Clause", ...]


Clause = Has | Filter | Join
NOTHING = Join("or", ())


class Passage(NamedTuple):
    """Words that were typed together and that the query asks for, not against."""

    words: list[Word]
    quoted: bool = False


class Query(NamedTuple):
    text: str
    clause: Clause
    passages: list[Passage]
    addresses: tuple[int, ...] = ()  # the ids of pasted URLs

    @property
    def words(self) -> list[Word]:
        return [word for passage in self.passages for word in passage.words]
