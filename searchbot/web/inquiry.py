"""A search as an address holds it: read from the query string, and written back for links."""

import re
from dataclasses import dataclass, fields, replace
from typing import Any, Self, cast
from urllib.parse import urlencode

from starlette.datastructures import QueryParams

from indexer import Results, UsageError
from indexer.search.plan import Model
from indexer.search.query import Match
from searchbot.web.engine import Searching

PAGE_SIZE = 10
MOST_HITS = 100
GREATEST_OFFSET = 10_000
MOST_REPEATS = 16  # of `prefer` and of `like`


@dataclass(frozen=True)
class Inquiry:
    """Each field is the parameter of that name."""

    q: str = ""
    like: tuple[str, ...] = ()
    category: str = ""
    site: str = ""
    prefer: tuple[str, ...] = ()
    model: Model = "web"
    match: Match = "any"
    n: int = PAGE_SIZE
    offset: int = 0

    @classmethod
    def parse(cls, parameters: QueryParams) -> Self:
        """A parameter that is left blank has its default, as forms send them so."""
        return cls(
            q=parameters.get("q", ""),
            like=_repeated(parameters, "like"),
            category=parameters.get("category", ""),
            site=parameters.get("site", ""),
            prefer=_repeated(parameters, "prefer"),
            model=cast(Model, parameters.get("model") or cls.model),  # the searcher checks these two
            match=cast(Match, parameters.get("match") or cls.match),
            n=_number(parameters, "n", cls.n, MOST_HITS),
            offset=_number(parameters, "offset", cls.offset, GREATEST_OFFSET),
        )

    @property
    def blank(self) -> bool:
        return not (self.q.strip() or self.like or self.category or self.site)

    def parameters(self) -> list[tuple[str, str]]:
        """Those that differ from their defaults."""
        chosen = [(each.name, value) for each in fields(self) if (value := getattr(self, each.name)) != each.default]
        return [(name, str(one)) for name, value in chosen for one in (value if isinstance(value, tuple) else [value])]

    def address(self, **changes: Any) -> str:
        """The link to this search with some fields changed. It is relative, so it holds under any path prefix."""
        return f"./?{urlencode(replace(self, **changes).parameters())}".removesuffix("?")

    def afresh(self, **changes: Any) -> str:
        """The link to the first page of a changed search."""
        return self.address(n=PAGE_SIZE, offset=0, **changes)

    def requiring(self, word: str) -> str:
        """The link to this search with `word` made a must."""
        must = f"+{word}" if word.isalnum() else f'+"{word}"'
        bare = rf'("[^"]*")|(?<!\S){re.escape(word)}(?!\S)'
        query = re.sub(bare, lambda found: found[1] or must, self.q, flags=re.IGNORECASE)
        return self.afresh(q=query if query != self.q else f"{query} {must}")

    def run(self, searcher: Searching) -> Results:
        return searcher.search(
            self.q,
            limit=self.n,
            offset=self.offset,
            model=self.model,
            match=self.match,
            prefer=self.prefer,
            like=self.like,
            site=self.site,
            category=self.category,
        )


def _number(parameters: QueryParams, name: str, default: int, greatest: int) -> int:
    text = parameters.get(name)
    if not text:
        return default
    if not re.fullmatch("[0-9]{1,9}", text) or int(text) > greatest:
        raise UsageError(f"{name} must be a whole number from 0 to {greatest}.")
    return int(text)


def _repeated(parameters: QueryParams, name: str) -> tuple[str, ...]:
    values = tuple(dict.fromkeys(filter(None, parameters.getlist(name))))
    if len(values) > MOST_REPEATS:
        raise UsageError(f"{name} may be given {MOST_REPEATS} times at most.")
    return values
