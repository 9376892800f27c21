"""From rows of the store to new segments, each as large as the memory limit allows."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import zstandard

from indexer.arrayfile import Array
from indexer.build.anchors import AnchorFields
from indexer.build.categories import Categorizer
from indexer.build.inversion import invert
from indexer.build.source import Row
from indexer.build.token_stream import Texts, TokenStream
from indexer.errors import SearchbotError
from indexer.hosts import host_of
from indexer.segments.columns import LENGTHS, PageTable
from indexer.segments.segment import SegmentWriter
from indexer.text.analysis import Analysis

# Inversion takes about 15 bytes for each token and 150 for each distinct spelling.
MOST_TOKENS = 30_000_000
MOST_SPELLINGS = 1_500_000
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


def prepare(rows: list[Row], analysis: Analysis, anchors: AnchorFields, categorize: Categorizer) -> Batch:
    ids = np.array([row.id for row in rows], np.int64)
    fields, signatures = anchors.of(ids)
    decompress = zstandard.ZstdDecompressor().decompress
    contents, cuts, categories = [], [], []
    for row, field in zip(rows, fields, strict=True):
        try:
            content = decompress(row.fields)
        except zstandard.ZstdError:
            raise SearchbotError(f"The stored text of {row.url} is damaged. Run `searchbot check`.") from None
        outside = f"\0{field}\0{_address_words(row.url)}"
        contents.append(content + outside.encode())
        cuts.append(row.cuts + analysis.cut(outside))
        categories.append(categorize(row.url, row.category, content))
    dates = np.array([int(row.date.replace("-", "")) if row.date else 0 for row in rows], np.int64)
    labels = {
        "site": [host_of(row.url) for row in rows],
        "category": categories,
        "language": [row.language or "" for row in rows],
        "filetype": [row.filetype or "" for row in rows],
    }
    return Batch(rows, Texts.of(contents, cuts), {"id": ids, "anchor_signature": signatures, "date": dates}, labels)


def fill(writer: SegmentWriter, first: Batch, rest: Iterator[Batch], analysis: Analysis) -> Batch | None:
    """Write one segment, and return the batch that did not fit."""
    stream = TokenStream(analysis.alphabet)
    tables: list[PageTable] = []
    batch: Batch | None = first
    pages = 0
    with ThreadPoolExecutor(1) as scanner:
        while (
            batch
            and len(stream.entries) < MOST_TOKENS
            and stream.spelling_count < MOST_SPELLINGS
            and pages < MOST_PAGES
        ):
            # The kernel holds no lock, so the next batch is read meanwhile.
            scanning, following = scanner.submit(stream.add, batch.texts), next(rest, None)
            scanned = scanning.result()
            marks = scanned.marks[: scanned.mark_ends[-1]].tobytes()
            bounds = pairwise([0, *(4 * scanned.mark_ends).tolist()])
            writer.stored.add(
                [(row.url.encode(), marks[a:b], row.fields) for row, (a, b) in zip(batch.rows, bounds, strict=True)]
            )
            tables.append(PageTable(batch.numbers | dict(zip(LENGTHS, scanned.lengths.T, strict=True)), batch.labels))
            pages += len(batch.rows)
            batch = following
    writer.set_pages(PageTable.joined(tables))
    for keys, written, lists in invert(stream):
        writer.add_keys(keys, written, lists)
    return batch
