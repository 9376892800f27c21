from dataclasses import replace

import numpy as np

from indexer.store.page import NoSnippet, Page, Section
from indexer.store.reader import StoreReader
from indexer.store.removals import remove, vacuum
from indexer.store.sections import pack_sections

PAGE = Page(
    "https://example.com/",
    text="潮汐\nUse\nMoor.",
    sections=(Section(0, "潮汐", ""), Section(3, "Use", "use", 2)),
    custom_fields=(("author", "Ann Secret"), ("author", "Bo")),
    unmatched_selectors=("p",),
    nosnippet=NoSnippet.OTHER,
    noarchive=True,
    unavailable_after=7,
)


def test_the_store_and_the_indexer_give_back_what_was_put(store):
    store.put(PAGE)
    assert store.page(PAGE.url) == PAGE
    ((row,),) = StoreReader(store.db).pages(np.zeros(0, np.int64), 0, 1)
    for name in "sections", "custom_fields", "nosnippet", "noarchive", "unavailable_after":
        assert getattr(row, name) == getattr(PAGE, name)


def test_a_new_fragment_alone_is_a_change(store):
    assert [store.put(page) for page in (PAGE, PAGE, replace(PAGE, sections=PAGE.sections[:1]))] == [True, False, True]


def test_a_purge_erases_the_outline_and_the_fields(store, tmp_path):
    def traces():
        files = b"".join(path.read_bytes() for path in tmp_path.glob("pages.sqlite*"))
        return pack_sections(PAGE.sections) in files, b"Ann Secret" in files

    store.put(PAGE)
    assert traces() == (True, True)
    remove(store, PAGE.url, purge=True)
    vacuum(store)
    assert traces() == (False, False)
