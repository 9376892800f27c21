from collections import Counter
from random import Random

import pytest

from indexer.store.page import Page


@pytest.mark.parametrize("sites", [1, 3, 90])
def test_each_entry_counts_what_choosing_it_finds(searcher_of, seed, sites):
    random = Random(seed)
    pages = [
        Page(
            f"http://s{number % sites}.example/{number}",
            text=random.choice(["tea", "tea milk", "coffee"]),
            language=random.choice(["en", "en-gb", "zh-cn", "zh-tw", ""]),
            filetype=random.choice(["html", "html", "pdf", "txt"]),
        )
        for number in range(90)
    ]
    searcher, matching = searcher_of(*pages), [page for page in pages if "tea" in page.text]
    results = searcher.search("tea", 90)
    assert results.facets.lang == Counter(page.language[:2] for page in matching if page.language)
    assert results.facets.filetype == Counter(page.filetype for page in matching)
    assert results.facets.site == Counter(page.url.split("/")[2] for page in matching)
    assert {hit.url: hit.filetype for hit in results.hits} == {page.url: page.filetype for page in matching}
    for name in "lang", "filetype":
        counts = results.facets[name]
        assert list(counts.values()) == sorted(counts.values(), reverse=True)
        assert counts == {label: searcher.search("tea", **{name: label}).total for label in counts}


def test_no_hits_have_no_facets(searcher_of):
    assert not any(vars(searcher_of(a="tea", b="tea").search("coffee").facets).values())
