"""What a search asks for."""

import math
from typing import Literal, get_args

from msgspec import Struct

from indexer.errors import UsageError
from indexer.query.limits import MOST_LIKED
from indexer.query.rewrite import Match

Model = Literal["web", "bm25", "cosine", "tfidf"]
MODELS: tuple[Model, ...] = get_args(Model)
MATCHES: tuple[Match, ...] = get_args(Match)


class SearchOptions(Struct, frozen=True, gc=False):
    """The arguments of `Searcher.search`."""

    query: str = ""
    limit: int = 10
    offset: int = 0
    model: Model = "web"
    match: Match = "any"
    prefer: tuple[str, ...] = ()  # categories to lift
    like: tuple[str, ...] = ()  # pages to move toward
    min_score: float | None = None
    explain: bool = False
    literal: bool = False  # the query has no syntax
    site: str = ""  # with `category`: one entry of the facets, to which the hits are narrowed
    category: str = ""

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise UsageError(f"There is no model {self.model!r}. Choose one of {', '.join(MODELS)}.")
        if self.match not in MATCHES:
            raise UsageError(f"There is no way to match called {self.match!r}. Choose any or all.")
        if self.limit < 0 or self.offset < 0:
            raise UsageError("The number of hits and the offset cannot be negative.")
        if self.min_score is not None and math.isnan(self.min_score):
            raise UsageError("The least score must be a number.")
        if len(self.like) > MOST_LIKED:
            message = f"At most {MOST_LIKED} pages can be given as feedback."
            raise UsageError(message, code="too_many_liked", values={"limit": MOST_LIKED})
