"""Reading a shard's addresses, to find its versions and which of its pages are forms of one another.

That depends on a site's other pages, so every commit works it out again.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from heapq import heappush, heappushpop

import numpy as np

from indexer.arrayfile import Array
from indexer.indexing.links.graph import locate
from indexer.indexing.sites.grouping import Likenesses, pair_array
from indexer.sites.translations import PLAIN_LANGUAGES, LanguageMarker, language_markers
from indexer.sites.versions import Version, VersionFinder
from indexer.store.reader import PageAddress, StoreReader, Variants
from indexer.urls import host_of, page_id, without_index_file

SAMPLE_SIZE = 100  # A site's template is learnt from so many pages.
_NO_VARIANTS = Variants()
_PAGE_NUMBER = re.compile(
    r"(?<=/)page/\d+/?$|(?:(?<=/list)|(?<=/index)|(?<=/default))[-_]?\d+(?=\.[a-z]{3,5}$)|[?&]paged?=\d+$"
)
_PRINT = re.compile(r"(?<=/)(?:_?print|amp)(?:/|$)|[?&](?:(?:print|printable|amp)(?:=1|=yes|=true)?|\w+=print)$")
_FEWEST_PRINT_COPIES = 3  # One page called /print/ is about printing.

Sample = list[tuple[int, int]]  # Each page's id and change.


@dataclass(frozen=True)
class Survey:
    versions: Mapping[int, Version]  # The key is a page's id.
    misplaced: set[int]  # The addresses of these pages name another language than that of their text.
    print_copies: set[int]
    samples: Mapping[str, Sample]  # Each host has its HTML pages of lowest id, in order.
    likenesses: Likenesses


class _Sites:
    """What one reading of all the addresses shows."""

    def __init__(self, pages: Iterable[PageAddress], variants: Mapping[int, Variants]) -> None:
        self.versions = VersionFinder()
        self.languages: set[tuple[str, str]] = set()  # Each is a host, and a language that its addresses name.
        self.printable: set[int] = set()  # The addresses of these pages may be those of print copies.
        self.copies: list[tuple[int, int]] = []
        self.lowest_ids: dict[str, Sample] = defaultdict(list)  # These are heaps, so the ids are inverted.
        for page in pages:
            host = host_of(page.url)
            if page.original is not None:
                self.copies.append((page.id, page.original))
            if not host:
                continue
            self.versions.add(page.url, variants.get(page.id, _NO_VARIANTS).version)
            for marker in language_markers(page.url):
                if marker.language == page.language or marker.language in PLAIN_LANGUAGES:
                    self.languages.add((host, marker.language))
            if _PRINT.search(page.url):
                self.printable.add(page.id)
            if page.filetype == "html":
                heap = self.lowest_ids[host]
                (heappush if len(heap) < SAMPLE_SIZE else heappushpop)(heap, (~page.id, page.change))

    def language_marker(self, url: str) -> LanguageMarker | None:
        """Return the first part of an address that names one of its site's languages."""
        return next((each for each in language_markers(url) if (host_of(url), each.language) in self.languages), None)


def survey(reader: StoreReader, ids: Array) -> Survey:
    """Survey the pages with these ids, which are sorted."""
    variants = reader.variants()
    sites = _Sites(reader.addresses(), variants)
    sites.versions.settle(are_pages=lambda urls: (locate(ids, _ids(map(page_id, urls))) >= 0).tolist())
    print_copies = _print_copies(reader.addresses_of(_ids(sites.printable)), ids)
    versions: dict[int, Version] = {}
    misplaced, addresses = set(), []
    distinct: dict[Version, Version] = {}  # Many pages share one object.
    for page in _pages_with_forms(reader, sites, {*print_copies, *(key for key in variants if variants[key].is_list)}):
        url, declared = page.url, variants.get(page.id, _NO_VARIANTS)
        if version := sites.versions.version_of(url, declared.version):
            versions[page.id] = distinct.setdefault(version, version)
            if version.name and not version.is_year:
                url = version.root + url[len(version.root) + len(version.name) + 1 :]
        if marker := sites.language_marker(url):
            url = marker.without
            if marker.language != page.language:
                misplaced.add(page.id)
        if page.id in print_copies:
            url = _PRINT.sub("", url, count=1)
        url = without_index_file(_PAGE_NUMBER.sub("", url) if declared.is_list else url)
        if url != page.url:
            addresses.append((page.id, page_id(url)))
    translations = [(key, other) for key, each in variants.items() for other in each.translations]
    likenesses = Likenesses(
        ids, reader.redirects(), pair_array(sites.copies), pair_array(addresses), pair_array(translations)
    )
    samples = {host: sorted((~key, change) for key, change in heap) for host, heap in sites.lowest_ids.items()}
    return Survey(versions, misplaced, print_copies, samples, likenesses)


def _print_copies(pages: Iterable[PageAddress], ids: Array) -> set[int]:
    """Return the ids of the pages whose addresses add a print marker to another page's, on hosts where several do."""
    by_host: dict[str, dict[int, str]] = defaultdict(dict)
    for page in pages:
        if locate(ids, _ids([page_id(_PRINT.sub("", page.url, count=1))]))[0] >= 0:
            by_host[host_of(page.url)][page.id] = re.sub(r"\d+\.\d[\w.]*", "", page.url)  # Versions count once.
    return {key for some in by_host.values() if len(set(some.values())) >= _FEWEST_PRINT_COPIES for key in some}


def _pages_with_forms(reader: StoreReader, sites: _Sites, others: set[int]) -> Iterator[PageAddress]:
    """Yield the `others`, and all the pages of the hosts that have versions or languages in their addresses."""
    hosts = {host for host, _ in sites.languages} | sites.versions.hosts()
    if not hosts:
        return reader.addresses_of(_ids(others))
    return (page for page in reader.addresses() if page.id in others or host_of(page.url) in hosts)


def _ids(ids: Iterable[int]) -> Array:
    return np.fromiter(ids, np.int64)
