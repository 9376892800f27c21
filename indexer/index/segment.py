"""One immutable segment, open for reading."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer import kernels
from indexer.arrayfile import Array, ArrayFile, FileChecksum
from indexer.index import cursors, postings
from indexer.index.columns import LENGTHS, Columns
from indexer.index.lexicon import (
    DOC_FREQ,
    POSITIONS,
    POSTINGS,
    Lexicon,
)
from indexer.index.manifest import SEGMENT_FILES
from indexer.index.postings import DocSet, Streams
from indexer.index.stored import StoredFields
from indexer.index.terms import BODY


class Segment:
    """With `compiled`, the primitives are numba's; otherwise they are plain numpy."""

    def __init__(self, index: Path, name: str, checksums: Mapping[str, FileChecksum], *, compiled: bool) -> None:
        self.name = name
        self._compiled = compiled
        self.files = {
            kind: ArrayFile.open(index / f"{name}.{kind}", checksums[f"{name}.{kind}"]) for kind in SEGMENT_FILES
        }
        self.lexicon = Lexicon(self.files["lexicon"], compiled)
        self.columns = Columns(self.files["pages"])
        self.stored = StoredFields(self.files["text"])
        self.streams = Streams(self.files["postings"].unverified("words"), self.files["positions"].unverified("words"))
        self.size = self.columns.size

    @property
    def compiled(self) -> bool:
        return self._compiled and kernels.ready()

    @cached_property
    def ids(self) -> Array:
        return np.array(self.columns["id"], np.int64)

    @cached_property
    def body_lengths(self) -> Array:
        return np.array(self.columns[LENGTHS[BODY]], np.int32)

    def decode(self, entries: Array) -> tuple[Array, Array]:
        self._verify("postings", entries, POSTINGS)
        return (cursors.decode.compiled if self.compiled else postings.decode)(self.streams, entries)

    def occurrences(self, entries: Array, wanted: DocSet) -> Array:
        self._verify("postings", entries, POSTINGS)
        self._verify("positions", entries, POSITIONS)
        return (cursors.occurrences.compiled if self.compiled else postings.occurrences)(self.streams, entries, wanted)

    def followed(self, first: Array, second: Array, least: int, most: int) -> Array:
        return (cursors.followed.compiled if self.compiled else postings.followed)(first, second, least, most)

    def verify(self) -> None:
        for file in self.files.values():
            if not file.verified:
                file.verify_all()
                file.release()

    def release(self) -> None:
        for file in self.files.values():
            file.release()

    def _verify(self, kind: str, entries: Array, column: int) -> None:
        file = self.files[kind]
        if not file.verified:
            # In units of 32 KiB, so that a run of small lists is one stretch.
            for first, last in set(map(tuple, (entries[entries[:, DOC_FREQ] > 0, column : column + 2] >> 18).tolist())):
                file.verify("words", first << 13, last + 1 << 13)
