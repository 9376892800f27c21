"""A query weighed against the whole collection: all that a segment needs to match, score and describe its pages."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from indexer.analysis.query_analyzer import Pattern
from indexer.arrayfile import Array
from indexer.query.tree import Clause

Model = Literal["web", "bm25", "cosine", "tfidf"]
MODELS = ("web", "bm25", "cosine", "tfidf")
K1, B = 1.2, 0.75
DECIMALS = 9  # scores are rounded to these, so that the order of additions cannot break a tie
WINDOW = 8  # terms fewer positions apart than this are near
ADJACENT_SHARE = 2 / 3  # of the proximity score, as in the sequential dependence model

Frequency = TypeVar("Frequency", float, Array)


def saturated(frequency: Frequency) -> Frequency:
    """BM25's curve, of a frequency that is already weighed by field and length."""
    return frequency * (K1 + 1) / (frequency + K1)


def bm25_idf(pages: int, doc_freq: int) -> float:
    return math.log(1 + (pages - doc_freq + 0.5) / (doc_freq + 0.5))


def classic_idf(pages: int, doc_freq: int) -> float:
    return math.log2(pages / doc_freq)


class Totals(NamedTuple):
    pages: int
    lengths: tuple[int, ...]  # words in each field
    version: str  # changes with each commit
    incomplete: bool = False  # a shard did not answer


class Field(NamedTuple):
    """An occurrence counts for weight / (flat + slope * the field's length), and at most `most` of them count."""

    field: int
    weight: float
    flat: float
    slope: float
    most: float = 1e9


class Feature(NamedTuple):
    label: str  # its name in an explanation
    pattern: Pattern
    weight: float
    bonus: float = 0.0  # for having the pattern at all


class Neighbours(NamedTuple):
    """Two terms that are better found together."""

    first: str
    second: str
    distance: int  # between them in the query
    weight: float


class Mark(NamedTuple):
    """What to highlight."""

    pattern: Pattern
    width: int  # in positions
    weight: float


@dataclass(frozen=True)
class Plan:
    model: Model
    clause: Clause
    fields: tuple[Field, ...]
    totals: Totals
    words: tuple[tuple[str, Pattern], ...] = ()  # "every word", as typed
    features: tuple[Feature, ...] = ()
    neighbours: tuple[Neighbours, ...] = ()
    marks: tuple[Mark, ...] = ()
    link_weight: float = 0.0
    addresses: tuple[int, ...] = ()
    prefer: tuple[str, ...] = ()
    lift: float = 0.0
    min_score: float | None = None
