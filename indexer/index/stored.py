"""The stored text of a segment's pages, for results.

    records := for each page: url marks frame
    ends    := for each page, three i64: where its url, its marks and its frame end in `records`
    marks   := (place:u32 offset:u32)*
    frame   := zstd of title NUL headings NUL text NUL other

A mark says at which byte of the frame's content a token starts, so that a snippet need not scan
the page from the top. Its place is the token's position in the body, or OTHER_BASE plus its
position in the other text. The first token of each has a mark.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import zstandard

from indexer.arrayfile import Array, ArrayFile, ArrayWriter, FileChecksum
from indexer.ragged import offsets

OTHER_BASE = 1 << 30
SAMPLE_INTERVAL = 32

Record = tuple[bytes, bytes, bytes]


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


_local = _PerThread()


@dataclass(frozen=True)
class StoredDoc:
    url: str
    marks: Array  # rows of (place, offset)
    content: bytes

    @cached_property
    def bounds(self) -> tuple[int, int, int]:
        """Where the three NULs are."""
        title = self.content.index(0)
        headings = self.content.index(0, title + 1)
        return title, headings, self.content.index(0, headings + 1)

    @property
    def title(self) -> str:
        return self.content[: self.bounds[0]].decode()

    @property
    def text(self) -> str:
        return self.content[self.bounds[1] + 1 : self.bounds[2]].decode()

    @property
    def other(self) -> str:
        return self.content[self.bounds[2] + 1 :].decode()


class StoredFieldsWriter:
    def __init__(self, writer: ArrayWriter) -> None:
        self._writer = writer
        self._lengths: list[Array] = []

    def add(self, records: Sequence[Record]) -> None:
        parts = list(chain.from_iterable(records))
        self._writer.append("records", np.frombuffer(b"".join(parts), np.uint8))
        self._lengths.append(np.fromiter(map(len, parts), np.int64, len(parts)))

    def finish(self) -> FileChecksum:
        return self._writer.finish({"ends": offsets(np.concatenate(self._lengths))[1:]})


class StoredFields:
    def __init__(self, file: ArrayFile) -> None:
        self._file = file
        self._records = file.unverified("records").data
        self._ends = file.unverified("ends").data

    def url(self, page: int) -> str:
        return str(self._part(3 * page), "utf-8")

    def urls(self, pages: Sequence[int]) -> list[str]:
        if not self._file.verified:
            return list(map(self.url, pages))
        records, ends = self._records, self._ends
        return [str(records[ends[3 * page - 1] if page else 0 : ends[3 * page]], "utf-8") for page in pages]

    def record(self, page: int) -> Record:
        return bytes(self._part(3 * page)), bytes(self._part(3 * page + 1)), bytes(self._part(3 * page + 2))

    def page(self, page: int) -> StoredDoc:
        marks = np.frombuffer(self._part(3 * page + 1), "<u4").reshape(-1, 2)
        return StoredDoc(self.url(page), marks, _local.decompressor.decompress(self._part(3 * page + 2)))

    def _part(self, part: int) -> memoryview:
        start, end = self._ends[part - 1] if part else 0, self._ends[part]
        if not self._file.verified:
            self._file.verify("ends", max(part - 1, 0), part + 1)
            self._file.verify("records", start, end)
        return self._records[start:end]
