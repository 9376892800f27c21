"""From rows of the store to new segments, each as large as the memory limit allows."""

import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.urls import host_of
from indexer.arrayfile import Array
from indexer.index.columns import LENGTHS, ColumnTable
from indexer.index.writer import SegmentWriter
from indexer.indexing.anchors import AnchorFields
from indexer.indexing.categories import Categorizer
from indexer.indexing.source import Row
from indexer.indexing.spills import Spills
from indexer.indexing.token_stream import Scanned, Texts, TokenStream

# Inversion takes 4 bytes for each token, about 250 for each distinct spelling, and 160 MB to sort in.
MOST_TOKENS = 30_000_000
MOST_SPELLINGS = 1_000_000
MOST_PAGES = 500_000

# Not the host, the extension or `index`: every page of a site would have those words.
_PATH = re.compile(r"://[^/]*(/[^?#]*?)(?:/index)?(?:\.[A-Za-z]\w{1,4})?(?:[?#]|$)")


@dataclass(frozen=True)
class Batch:
    rows: list[Row]
    texts: Texts
    numbers: dict[str, Array]
    labels: dict[str, list[str]]


def _address_words(url: str) -> str:
    path = _PATH.search(url)
    return unquote(path[1]).replace("\0", " ").removesuffix("/index") if path else ""


def prepare(rows: list[Row], analyzer: Analyzer, anchors: AnchorFields, categorize: Categorizer) -> Batch:
    ids = np.array([row.id for row in rows], np.int64)
    fields, signatures = anchors.of(ids)
    contents, word_lengths, categories = [], [], []
    for row, field in zip(rows, fields, strict=True):
        outside = f"\0{field}\0{_address_words(row.url)}"
        contents.append(row.content + outside.encode())
        word_lengths.append(row.cuts + analyzer.word_lengths(outside))
        categories.append(categorize(row.url, row.category, row.content))
    dates = np.array([int(row.date.replace("-", "")) if row.date else 0 for row in rows], np.int64)
    labels = {
        "site": [host_of(row.url) for row in rows],
        "category": categories,
        "language": [row.language or "" for row in rows],
        "filetype": [row.filetype or "" for row in rows],
    }
    return Batch(
        rows, Texts.of(contents, word_lengths), {"id": ids, "anchor_signature": signatures, "date": dates}, labels
    )


def fill(writer: SegmentWriter, first: Batch, rest: Iterator[Batch], analyzer: Analyzer, index: Path) -> Batch | None:
    """Write one segment, and return the batch that did not fit."""
    tables: list[ColumnTable] = []
    batch: Batch | None = first
    # The kernel holds no lock, so while it scans one batch, the last is stored and the next is read.
    with closing(Spills(index)) as spills, ThreadPoolExecutor(1) as scanner:
        stream = TokenStream(analyzer.folding_table, spills.add)
        scanning: Future[Scanned] | None = scanner.submit(stream.add, first.texts)
        while batch and scanning:
            following, scanned = next(rest, None), scanning.result()
            has_room = not (spills.files or _is_full(stream))
            scanning = scanner.submit(stream.add, following.texts) if following and has_room else None
            tables.append(_store(writer, batch, scanned))
            batch = following
        writer.set_pages(ColumnTable.joined(tables))
        writer.add_keys(spills.merged_with(stream))
    return batch


def _is_full(stream: TokenStream) -> bool:
    return len(stream.entries) >= MOST_TOKENS or stream.spelling_count >= MOST_SPELLINGS or stream.pages >= MOST_PAGES


def _store(writer: SegmentWriter, batch: Batch, scanned: Scanned) -> ColumnTable:
    marks = scanned.marks[: scanned.mark_ends[-1]].tobytes()
    bounds = pairwise([0, *(4 * scanned.mark_ends).tolist()])
    writer.stored.add(
        [(row.url.encode(), marks[start:end], row.fields) for row, (start, end) in zip(batch.rows, bounds, strict=True)]
    )
    return ColumnTable(batch.numbers | dict(zip(LENGTHS, scanned.lengths.T, strict=True)), batch.labels)
