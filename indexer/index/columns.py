"""What a segment knows of each page, one array for each fact.

    id                   := the page's id
    anchor_signature     := a hash of the anchor field, by which the indexer sees that it has changed
    date                 := YYYYMMDD as a number, or 0
    FIELD_length         := the field's length in words
    site, category, language, filetype := a place in the list of that name in the file's meta

Each array has the narrowest integer type that holds it, and only one value if all are the same.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from indexer.arrayfile import Array, ArrayFile
from indexer.index.terms import FIELD_NAMES

LABELS = ("site", "category", "language", "filetype")
LENGTHS = tuple(f"{field}_length" for field in FIELD_NAMES)
NUMBERS = ("id", "anchor_signature", "date", *LENGTHS)


def compact(values: Array) -> Array:
    if len(values) and values.min() == values.max():
        values = values[:1]
    if values.dtype.kind == "i" and values.min(initial=0) >= 0 and values.max(initial=0) < 1 << 32:
        return values.astype(np.min_scalar_type(values.max(initial=0)))
    return values


def expand(values: Array, size: int) -> Array:
    return values if len(values) == size else np.broadcast_to(values, size)


@dataclass(frozen=True)
class ColumnTable:
    """The columns of some pages, in memory."""

    numbers: Mapping[str, Array]
    labels: Mapping[str, Sequence[str]]

    @classmethod
    def joined(cls, tables: Sequence["ColumnTable"]) -> Self:
        return cls(
            {name: np.concatenate([table.numbers[name] for table in tables], dtype=np.int64) for name in NUMBERS},
            {name: [label for table in tables for label in table.labels[name]] for name in LABELS},
        )

    def encoded(self) -> tuple[dict[str, Array], dict[str, list[str]]]:
        values = {name: sorted(set(labels)) for name, labels in self.labels.items()}
        arrays = dict(self.numbers)
        for name, labels in self.labels.items():
            codes = {label: code for code, label in enumerate(values[name])}
            arrays[name] = np.fromiter(map(codes.__getitem__, labels), np.int64, len(labels))
        return {name: compact(array) for name, array in arrays.items()}, values


class Columns:
    def __init__(self, file: ArrayFile) -> None:
        self._file = file
        self._loaded: dict[str, Array] = {}
        self.size: int = file.meta["size"]
        self.labels: dict[str, list[str]] = file.meta["labels"]

    def __getitem__(self, name: str) -> Array:
        if name not in self._loaded:
            self._loaded[name] = expand(self._file[name], self.size)
        return self._loaded[name]

    def label(self, name: str, doc: int) -> str:
        return self.labels[name][int(self[name][doc])]

    def table(self, docs: Array) -> ColumnTable:
        return ColumnTable(
            {name: self[name][docs] for name in NUMBERS},
            {name: [self.labels[name][code] for code in self[name][docs].tolist()] for name in LABELS},
        )
