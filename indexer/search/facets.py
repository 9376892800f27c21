"""Counting the hits that have each category, site, language and file type."""

import numpy as np

from indexer.arrayfile import Array
from indexer.index import bitset
from indexer.index.columns import Columns
from indexer.search.results import Facets

FacetCounts = list[tuple[tuple[str, str], int]]  # ((facet, label), hits). Those of one label add up.

_COLUMNS = {"category": "category", "site": "site", "lang": "language", "filetype": "filetype"}
_MOST_BITSETS = 32  # for one facet. With more labels, it is quicker to look up each hit's.


class FacetCounter:
    """For one segment."""

    def __init__(self, columns: Columns) -> None:
        self._constant: list[tuple[str, str]] = []  # labels that every doc has
        self._few: list[tuple[str, str]] = []  # one for each row of `_bitsets`
        self._many: list[tuple[list[tuple[str, str]], Array]] = []
        rows = []
        for facet, column in _COLUMNS.items():
            # The `lang` filter ignores the region, and each entry must count what choosing it finds.
            keys = [(facet, each.partition("-")[0] if facet == "lang" else each) for each in columns.labels[column]]
            if len(set(keys)) == 1:
                self._constant.append(keys[0])
            elif len(keys) <= _MOST_BITSETS:
                self._few += keys
                rows += [bitset.of_mask(columns[column] == code) for code in range(len(keys))]
            else:
                self._many.append((keys, columns[column]))
        self._bitsets = np.array(rows, np.int64)

    def count(self, matches: Array, total: int) -> FacetCounts:
        """`total` is the number of matches."""
        counts = [(key, total) for key in self._constant]
        if self._few:
            ones = np.bitwise_count((self._bitsets & matches).view(np.uint64))
            counts += zip(self._few, np.add.reduce(ones, 1, np.uint32).tolist(), strict=True)
        if self._many:
            docs = bitset.docs_of(matches)
            for keys, codes in self._many:
                counts += [(keys[code], hits) for code, hits in enumerate(np.bincount(codes[docs]).tolist()) if hits]
        return counts


def facets_of(counts: FacetCounts) -> Facets:
    """A filter ignores a category's case, so its spellings are one entry, under the commonest."""
    facets: dict[str, dict[str, int]] = {"category": {}, "site": {}, "lang": {}, "filetype": {}}
    for (facet, label), count in counts:
        if label and count:
            facets[facet][label] = facets[facet].get(label, 0) + count
    if len(facets["category"]) > 1:
        spellings: dict[str, str] = {}
        categories: dict[str, int] = {}
        for label, count in by_count(facets["category"]).items():
            commonest = spellings.setdefault(label.casefold(), label)
            categories[commonest] = categories.get(commonest, 0) + count
        facets["category"] = categories
    return Facets(*map(by_count, facets.values()))


def by_count(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))) if len(counts) > 1 else counts
