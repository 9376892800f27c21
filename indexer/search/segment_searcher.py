"""One segment answering one query."""

from collections.abc import Sequence

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.query_analyzer import Pattern
from indexer.arrayfile import Array
from indexer.highlight.highlighter import Highlighter
from indexer.printable import printable, without_direction_overrides
from indexer.search.cosine import Dimensions, dimensions_of, vector_lengths
from indexer.search.matching import matching
from indexer.search.plan import Plan, Totals
from indexer.search.postings_cache import PostingsCache
from indexer.search.results import Hit, LinkedPage, StoredPage
from indexer.search.scoring import Scorer
from indexer.search.searchable import Likeness, Ranked, Scored
from indexer.search.segment_cache import SegmentCache


class SegmentSearcher:
    """It keeps the lists that it has decoded, so make one for each query."""

    def __init__(
        self, tables: SegmentCache, analyzer: Analyzer, version: str, ranked: dict[int, tuple[SegmentCache, int]]
    ) -> None:
        """`ranked` is shared by a query's segments: where each id that `rank` gave out is."""
        self._tables, self._analyzer, self._version, self._ranked = tables, analyzer, version, ranked
        self._reader, self._segment = tables.reader, tables.reader.segment
        self._lists = PostingsCache(tables.reader)

    def totals(self) -> Totals:
        return Totals(*self._tables.sizes, self._version)

    def frequencies(self, patterns: Sequence[Pattern], fields: tuple[int, ...]) -> Array:
        return self._lists.frequencies(patterns, fields)

    def rank(self, plan: Plan, best: int, count: bool, floor: float = 0.0) -> Ranked:
        """Hits that score below `floor` are counted, but may be left out of the best."""
        fields, scorer = tuple(field.field for field in plan.fields), Scorer(self._lists, self._tables, plan)
        mask = matching(self._lists, plan.clause, fields) & self._reader.live
        hits = np.flatnonzero(mask)
        if not len(hits) or (not best and plan.min_score is None):
            pages, scores = hits[:0], np.zeros(0)
        elif self._segment.compiled and plan.features and plan.min_score is None and not plan.addresses:
            pages, scores = scorer.contenders(hits, min(best, len(hits)), floor)
        else:
            pages, scores = hits, scorer.scores(hits)
        if plan.min_score is not None:
            mask[pages[scores < plan.min_score]] = False
            hits = pages = pages[scores >= plan.min_score]
            scores = scores[scores >= plan.min_score]
        first = self._first(pages, scores, best)
        if not count:
            return Ranked(first, len(hits), 0, {}, {})
        for _, pattern in plan.words:
            mask &= self._lists.mask(pattern, fields)
        full = int(np.count_nonzero(mask))
        return Ranked(first, len(hits), full, self._facet("category", hits), self._facet("site", hits))

    def describe(self, plan: Plan, hits: Sequence[Scored], explain: bool) -> list[Hit]:
        here = self._pages_of([hit.id for hit in hits])
        scores = {here[hit.id]: hit.score for hit in hits if hit.id in here}
        if not scores:
            return []
        pages, fields = np.array(sorted(scores)), tuple(field.field for field in plan.fields)
        has = [(typed, self._lists.mask(pattern, fields)[pages].tolist()) for typed, pattern in plan.words]
        parts = Scorer(self._lists, self._tables, plan).parts(pages) if explain else {}
        highlighter = Highlighter(self._lists, self._analyzer, plan, pages)
        described = []
        for row, page in enumerate(pages.tolist()):
            stored = self._segment.stored.page(page)
            title, snippet = highlighter.of(row, stored)
            hit = Hit(
                stored.url,
                printable(title.text),
                printable(snippet.text),
                snippet.highlights,
                scores[page],
                float(self._reader.pagerank[page]),
                [typed for typed, held in has if not held[row]],
                *self._category_and_date(page),
                title.highlights,
                {name: float(part[row]) for name, part in parts.items() if part[row]} if explain else None,
            )
            described.append(hit)
        return described

    def pages(self, ids: Sequence[int]) -> list[StoredPage]:
        here = self._pages_of(ids)
        found = [(here[each], self._segment.stored.page(here[each])) for each in ids if each in here]
        return [
            StoredPage(
                each.url, printable(each.title), without_direction_overrides(each.text), *self._category_and_date(page)
            )
            for page, each in found
        ]

    def most_linked(self, limit: int) -> list[LinkedPage]:
        live = np.flatnonzero(self._reader.live)
        best = self._first(live, self._reader.pagerank[live], limit)
        return [
            LinkedPage(url, printable(self._segment.stored.page(self._ranked[id_][1]).title), rank)
            for rank, id_, url in best
        ]

    def spellings(self, likeness: Likeness, text: str) -> dict[str, int]:
        spellings = self._tables.spellings
        return spellings.near(text) if likeness == "near" else spellings.beginning(text)

    def has_norms(self, version: str) -> bool:
        return self._tables.norms[0] == version

    def dimensions(self) -> Dimensions:
        return dimensions_of(self._reader, self._analyzer)

    def set_norms(self, totals: Totals, collection: Dimensions) -> None:
        self._tables.norms = totals.version, vector_lengths(self._reader, self._analyzer, collection, totals.pages)

    def _first(self, pages: Array, scores: Array, best: int) -> list[Scored]:
        if not len(pages):
            return []
        if 0 < best < len(pages):
            kept = scores >= -np.partition(-scores, best - 1)[best - 1]
            pages, scores = pages[kept], scores[kept]
        ids = self._segment.ids[pages]
        order = np.lexsort((ids, -scores))[:best]
        found, their_ids = pages[order].tolist(), ids[order].tolist()
        self._ranked.update((each, (self._tables, page)) for each, page in zip(their_ids, found, strict=True))
        return list(map(Scored, scores[order].tolist(), their_ids, self._segment.stored.urls(found)))

    def _pages_of(self, ids: Sequence[int]) -> dict[int, int]:
        """The page of each id that is here."""
        ranked = {each: self._ranked[each] for each in ids if each in self._ranked}
        found = {each: page for each, (tables, page) in ranked.items() if tables is self._tables}
        if others := [each for each in ids if each not in ranked]:
            order, own = self._tables.by_id, self._segment.ids
            pages = order.take(own.searchsorted(others, sorter=order), mode="clip")
            pages = pages[(own[pages] == others) & self._reader.live[pages]]
            found.update(zip(own[pages].tolist(), pages.tolist(), strict=True))
        return found

    def _facet(self, column: str, hits: Array) -> dict[str, int]:
        labels = self._segment.columns.labels[column]
        counts = np.bincount(self._segment.columns[column][hits]).tolist() if len(labels) > 1 else [len(hits)]
        return {label: count for label, count in zip(labels, counts, strict=False) if count and label}

    def _category_and_date(self, page: int) -> tuple[str | None, str | None]:
        date = f"{int(self._segment.columns['date'][page]):08d}"
        category = self._segment.columns.label("category", page)
        return category or None, f"{date[:4]}-{date[4:6]}-{date[6:]}" if int(date) else None
