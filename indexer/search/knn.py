"""A query's vector, and a segment's pages that are nearest to it."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from indexer.arrayfile import Array
from indexer.index.vector_file import ModelFile, VectorFile
from indexer.meaning.calibration import Calibration
from indexer.meaning.vectors import cosines


class QueryVector(Struct, frozen=True, gc=False):
    model: str  # its identity: the vectors of two models never meet
    calibration: Calibration
    data: bytes

    @classmethod
    def of(cls, model: ModelFile, codes: Array) -> "QueryVector":
        return cls(model.file.meta["identity"], Calibration(**model.file.meta["calibration"]), codes.tobytes())

    @property
    def codes(self) -> Array:
        return np.frombuffer(self.data, np.int8)


class KnnQuery(Struct, frozen=True, gc=False):
    vector: QueryVector
    weight: float  # what a page scores for being as near as a typical answer is
    passage_weight: float  # that of a passage's words, beside it

    def score(self, cosine: float) -> float:
        """Nothing for a page that is no nearer than unrelated ones are."""
        unrelated, _, related = self.vector.calibration
        return self.weight * max(cosine - unrelated, 0.0) / max(related - unrelated, 1e-3)

    def matches(self, cosine: float) -> bool:
        return cosine >= self.vector.calibration.floor


class Neighbor(Struct, gc=False, array_like=True):
    id: int
    cosine: float  # of its best passage
    by_words: bool  # it matches the query's tree too


def nearest_of(neighbors: list[Neighbor], k: int, also: Sequence[int]) -> list[Neighbor]:
    """The `k` nearest, and then any others with those ids."""
    neighbors.sort(key=lambda each: (-each.cosine, each.id))
    wanted = set(also)
    return neighbors[:k] + [each for each in neighbors[k:] if each.id in wanted]


def passage_cosines(file: VectorFile, query: QueryVector, doc: int) -> list[tuple[int, int, float]]:
    """The bytes and the cosine of each of a doc's passages that has a vector."""
    rows = file.rows(doc)
    found = cosines(file.vectors.codes[rows], file.vectors.scales[rows], query.codes)
    return list(zip(*file.spans(rows), found.tolist(), strict=True))


def direction(codes: Array, scales: Array) -> Array:
    """The unit vector of some vectors' mean. Whole numbers add up alike in any order."""
    total = np.rint(codes * scales[:, None] * 2**20).sum(axis=0, dtype=np.int64)
    unit: Array = total / max(float(np.linalg.norm(total)), 1.0)
    return unit
