"""What a searching server and a shard's server say to each other, in JSON.

    POST /api/shard/holdings    {}                                           -> [ShardInfo]
    POST /api/shard/analysis    {"shards": [[K, edition]], "arguments": []}  -> base64 of the analysis file
    POST /api/shard/METHOD      {"shards": [[K, edition]], "arguments": [...]}

METHOD is one of `indexer.search.searchable.Source`. A named tuple travels as an array, and a dataclass as an object.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field as Bounds
from pydantic import TypeAdapter

from indexer.analysis.query_analyzer import Pattern
from indexer.errors import ConfigError
from indexer.index.terms import FIELDS, TAGS, TERM
from indexer.ragged import Strings
from indexer.search.cosine import Dimensions
from indexer.search.plan import Field, Plan, Totals
from indexer.search.results import Hit, LinkedPage, StoredPage
from indexer.search.searchable import Likeness, Ranked, Scored

PATH = "/api/shard"
TOKEN = "SEARCHBOT_SHARD_TOKEN"
BAD_QUERY = 422  # the status for a fault of the query, as against one of the request or the shard
_SHORTEST_TOKEN = 16
_FARTHEST = 1 << 20  # offset within a pattern

Count = Annotated[int, Bounds(ge=0)]
Words = tuple[list[str], list[Count]]  # Dimensions


class ShardInfo(NamedTuple):
    """A shard that a server has. A folder of one machine is the only shard of its collection."""

    collection: str
    number: int
    of: int
    ready: int  # the newest committed edition that it has open, or 0
    recipes: dict[int, str]  # of the analysis of each edition that it can answer from


class Signature(NamedTuple):
    arguments: Any
    answer: Any


METHODS = {
    "analysis": Signature(tuple[()], str),
    "totals": Signature(tuple[()], Totals),
    "frequencies": Signature(
        tuple[list[Pattern], tuple[Annotated[int, Bounds(ge=0, lt=len(FIELDS))], ...]], list[list[Count]]
    ),
    "rank": Signature(tuple[Plan, Count, bool], Ranked),
    "describe": Signature(tuple[Plan, list[Scored], bool], list[Hit]),
    "pages": Signature(tuple[list[int]], list[StoredPage]),
    "most_linked": Signature(tuple[Count], list[LinkedPage]),
    "spellings": Signature(tuple[Likeness, str], dict[str, int]),
    "has_norms": Signature(tuple[str], bool),
    "dimensions": Signature(tuple[()], Words),
    "set_norms": Signature(tuple[Totals, Words], None),
}


def shared_token() -> str | None:
    token = os.environ.get(TOKEN, "").strip()
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()):
        raise ConfigError(f"{TOKEN} must be {_SHORTEST_TOKEN} ASCII characters or more. Try `openssl rand -hex 32`.")
    return token or None


def encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), default=_plain).encode()


def _plain(value: Any) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else vars(value)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def decode(value: object, kind: Any) -> Any:
    """Raises ValueError unless the parsed JSON is of that kind."""
    return _adapter(kind).validate_python(value)


def check_bounds(arguments: object) -> None:
    """Raises ValueError for numbers that the compiled kernels would use as indexes without looking."""
    for part in _parts(arguments):
        if isinstance(part, Pattern):
            sized = len(part.texts) == len(part.offsets) and (len(part.texts) == 1 or part.kind == TERM)
            placed = part.offsets[:1] == (0,) and all(0 <= offset < _FARTHEST for offset in part.offsets)
            if not (sized and placed and 0 <= part.kind < len(TAGS)):
                raise ValueError("a pattern is malformed")
        elif isinstance(part, Field) and part.field not in FIELDS:
            raise ValueError("there is no such field")


def _parts(value: Any) -> Iterator[object]:
    yield value
    for each in value if isinstance(value, tuple | list) else vars(value).values() if is_dataclass(value) else ():
        if not isinstance(each, str | int | float):
            yield from _parts(each)


def words_of(dimensions: Dimensions) -> Words:
    return [term.decode() for term in dimensions.terms.tolist()], dimensions.pages.tolist()


def dimensions_of(words: Words) -> Dimensions:
    terms, pages = words
    if len(terms) != len(pages):
        raise ValueError("the terms and their counts differ in number")
    return Dimensions(Strings.of([term.encode() for term in terms]), np.array(pages, np.int64))
