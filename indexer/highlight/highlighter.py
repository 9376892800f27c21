"""Titles and snippets with the query's matches highlighted."""

import threading
from collections.abc import Sequence

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.arrayfile import Array
from indexer.highlight.fragmenter import Highlighted, fragment
from indexer.highlight.passages import (
    HEADER,
    MOST_BYTES,
    SNIPPET_BYTES,
    USUAL_BYTES,
    Buffers,
    Matches,
    find_passage,
    make_buffers,
)
from indexer.index.stored import OTHER_BASE, StoredDoc

_POSITION = (1 << 32) - 1


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.buffers = make_buffers(USUAL_BYTES)


_local = _PerThread()


class Highlighter:
    """For some docs of a segment, in order.

    `terms` has the width and weight of each thing to highlight. `body` and `other` have each one's occurrences in
    that field, as `doc << 32 | position`; `other` may be empty.
    """

    def __init__(
        self,
        analyzer: Analyzer,
        terms: Sequence[tuple[int, float]],
        body: Sequence[Array],
        other: Sequence[Array],
        docs: Array,
        *,
        compiled: bool,
    ) -> None:
        self._analyzer, self._find_passage = analyzer, find_passage.form(compiled)
        found = [np.zeros(0, np.int64), *body, *(each + OTHER_BASE for each in other)]
        joined = np.concatenate(found)
        order = joined.argsort(kind="stable")
        joined = joined[order]
        self._bounds = [*joined.searchsorted(docs << 32).tolist(), len(order)]
        self._matches = Matches(
            joined & _POSITION,
            np.array([0, *range(len(body)), *range(len(other))]).repeat(list(map(len, found)))[order],
            np.array([width for width, _ in terms], np.int64),
            np.array([weight + 0.01 for _, weight in terms]),
            np.empty(len(order)),
            np.empty(len(terms), np.int64),
        )

    def highlight(self, row: int, doc: StoredDoc) -> tuple[Highlighted, Highlighted]:
        """The title and the snippet of the doc at this index among those given."""
        try:
            out = self._passage(row, doc, _local.buffers)
        except BufferError:
            out = self._passage(row, doc, make_buffers(MOST_BYTES))
        title_edge_count, start, end, at_start, at_end, core_start, core_end = out[:HEADER]
        edges, text = out[HEADER : HEADER + title_edge_count], doc.content[start:end].decode()
        length = SNIPPET_BYTES * len(text) // max(end - start, 1)
        snippet = fragment(
            text, out[HEADER + title_edge_count :], (core_start, core_end), length, (at_start, at_end), self._analyzer
        )
        return Highlighted(doc.title, list(zip(edges[::2], edges[1::2], strict=True))), snippet

    def _passage(self, row: int, doc: StoredDoc, buffers: Buffers) -> list[int]:
        table, first, end = self._analyzer.folding_table, self._bounds[row], self._bounds[row + 1]
        size = self._find_passage(table, doc.content, doc.offset_samples, *doc.ends, self._matches, first, end, buffers)
        return buffers.out[:size].tolist()  # type: ignore[no-any-return]
