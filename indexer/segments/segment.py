"""One immutable segment: reading its five files, and writing them."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer.arrayfile import Array, ArrayFile, ArrayWriter, Seal
from indexer.ragged import Strings
from indexer.segments import cursors, postings
from indexer.segments.columns import LENGTHS, Columns, PageTable
from indexer.segments.lexicon import (
    PAGES,
    POSITIONS,
    POSITIONS_END,
    POSTINGS,
    POSTINGS_END,
    WRITTEN,
    Lexicon,
    LexiconWriter,
)
from indexer.segments.manifest import SEGMENT_FILES, durable
from indexer.segments.postings import Lists, Streams
from indexer.segments.stored import Stored, StoredWriter
from indexer.segments.terms import BODY


class Segment:
    """With `compiled`, the primitives are numba's; otherwise they are plain numpy."""

    def __init__(self, index: Path, name: str, seals: Mapping[str, Seal], *, compiled: bool) -> None:
        self.name = name
        self.compiled = compiled
        self.files = {kind: ArrayFile.open(index / f"{name}.{kind}", seals[f"{name}.{kind}"]) for kind in SEGMENT_FILES}
        self.lexicon = Lexicon(self.files["lexicon"], compiled)
        self.columns = Columns(self.files["pages"])
        self.stored = Stored(self.files["text"])
        self.streams = Streams(self.files["postings"].unverified("words"), self.files["positions"].unverified("words"))
        self.size = self.columns.size

    @cached_property
    def ids(self) -> Array:
        return np.array(self.columns["id"], np.int64)

    @cached_property
    def body_lengths(self) -> Array:
        return np.array(self.columns[LENGTHS[BODY]], np.int32)

    def decode(self, entries: Array) -> tuple[Array, Array]:
        self._verify("postings", entries, POSTINGS)
        return (cursors.decode.compiled if self.compiled else postings.decode)(self.streams, entries)

    def occurrences(self, entries: Array, wanted: Array) -> Array:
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
            for first, last in set(map(tuple, (entries[entries[:, PAGES] > 0, column : column + 2] >> 18).tolist())):
                file.verify("words", first << 13, last + 1 << 13)
        if len(entries) and entries[:, PAGES].max() > self.size:
            raise IndexError("a key is in more pages than there are")


class SegmentWriter:
    """Give it the stored text, then the columns, then the keys in order."""

    def __init__(self, name: str, writers: Mapping[str, ArrayWriter]) -> None:
        self.name = name
        self.stored = StoredWriter(writers["text"])
        self.seals: dict[str, Seal] = {}
        self._writers = writers
        self._lexicon = LexiconWriter()
        self._bits = np.zeros(2, np.int64)

    def set_pages(self, table: PageTable) -> None:
        self._lengths = table.numbers[LENGTHS[BODY]].astype(np.int32)
        arrays, labels = table.encoded()
        self.seals[f"{self.name}.pages"] = self._writers["pages"].finish(arrays, size=len(self._lengths), labels=labels)

    def add_keys(self, keys: Strings, written: Array, lists: Lists) -> None:
        if not len(written):
            return
        streams, entries = postings.encode(lists, self._lengths)
        entries[:, WRITTEN] = written
        entries[:, [POSTINGS, POSTINGS_END, POSITIONS, POSITIONS_END]] += np.repeat(self._bits, 2)
        self._lexicon.add(keys, entries)
        self._writers["postings"].append("words", streams.postings)
        self._writers["positions"].append("words", streams.positions)
        self._bits += 32 * len(streams.postings), 32 * len(streams.positions)

    def finish(self) -> None:
        self.seals[f"{self.name}.text"] = self.stored.finish()
        self.seals[f"{self.name}.lexicon"] = self._writers["lexicon"].finish(self._lexicon.arrays())
        for kind in "postings", "positions":
            self.seals[f"{self.name}.{kind}"] = self._writers[kind].finish({"words": postings.SPARE})


@contextmanager
def writing_segment(index: Path, name: str) -> Iterator[SegmentWriter]:
    with ExitStack() as stack:
        files = {kind: stack.enter_context(durable(index / f"{name}.{kind}")) for kind in SEGMENT_FILES}
        writer = SegmentWriter(name, {kind: ArrayWriter(file) for kind, file in files.items()})
        yield writer
        writer.finish()
