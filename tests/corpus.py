"""Small data folders of made-up pages, and an index read back into plain Python values."""

from collections import defaultdict
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from indexer.config import IndexConfig, Words
from indexer.index.columns import LABELS, NUMBERS
from indexer.index.lexicon import DOC_FREQ
from indexer.index.postings import DocSet
from indexer.index.snapshot import open_snapshot
from indexer.index.terms import FIRST_TAG_WITHOUT_POSITIONS
from indexer.indexing.update import update_index
from indexer.store.analysis import stored_analyzer
from indexer.store.page import Link, Page, PageRecord
from indexer.store.store import PageStore
from searchbot.frontier.schema import create_store

WORDS = [
    *("the", "file", "files", "system", "index", "indexing", "of", "running", "run", "软件包", "管理", "索引"),
    *("HashMap", "max_idle_time", "2.14.3", "C++", "Café", "倒排索引", "軟體", "ひらがな", "ﬁle", "x" * 70),
    *(f"w{number}" for number in range(200)),
]


def address(number):
    return f"http://{'ab'[number % 2]}.example/docs/p{number}.html"


def random_text(random, most):
    return " ".join(random.choices(WORDS, [1 / (3 + n) for n in range(len(WORDS))], k=random.randint(0, most)))


def random_page(random, number, among):
    """Page `number`, with links to some of the first `among` pages."""
    return Page(
        address(number),
        title=random_text(random, 4),
        headings=f"{random_text(random, 2)}\n{random_text(random, 2)}",
        text=random_text(random, random.choice([5, 40, 300])),
        other=random_text(random, 6),
        date=random.choice([None, "2024-05-06", "2025-01-31"]),
        language=random.choice(["en", "zh"]),
        category=random.choice([None, "news", "manual"]),
        links=tuple(
            Link(address(random.randrange(among)), random_text(random, 2), random.random() < 0.9)
            for _ in range(random.randint(0, 5))
        ),
    )


@contextmanager
def store_in(folder):
    with closing(create_store(folder)) as db:
        yield PageStore(db)


def put(folder, pages):
    with store_in(folder) as store:
        word_lengths = stored_analyzer(store, Words()).word_lengths
        store.put_many(
            [(PageRecord(replace(page, word_lengths=word_lengths(page.searched_text))), None) for page in pages]
        )


def index(folder, pages=(), **options):
    put(folder, pages)
    return update_index(folder, IndexConfig(), **options)


def postings_of(folder, compiled=False):
    """{key: {url: its positions, or its count for a key that has none}}, over the live pages."""
    found = defaultdict(dict)
    for reader in open_snapshot(folder, compiled=compiled).readers:
        segment = reader.segment
        keys, entries = segment.lexicon.between(b"\x01", b"\xff")
        urls = [segment.stored.url(page) for page in range(segment.size)]
        pages, counts = segment.decode(entries)
        placed = entries[keys.data[keys.starts] < FIRST_TAG_WITHOUT_POSITIONS]
        positions = iter((segment.occurrences(placed, DocSet.where(reader.live)) & 0xFFFFFFFF).tolist())
        owners = np.repeat(np.array(keys.tolist(), object), entries[:, DOC_FREQ])
        for key, page, count in zip(owners, pages.tolist(), counts.tolist(), strict=True):
            if reader.live[page]:
                assert urls[page] not in found[key]
                found[key][urls[page]] = (
                    [next(positions) for _ in range(count)] if key[0] < FIRST_TAG_WITHOUT_POSITIONS else count
                )
    return dict(found)


def pages_of(folder):
    """{url: all that the index holds of a live page but its postings and PageRank}."""
    return {
        reader.segment.stored.url(page): {"record": reader.segment.stored.record(page)}
        | {name: int(reader.segment.columns[name][page]) for name in NUMBERS}
        | {name: reader.segment.columns.label(name, page) for name in LABELS}
        for reader in open_snapshot(folder).readers
        for page in np.flatnonzero(reader.live).tolist()
    }


def ranks_of(folder):
    return {
        reader.segment.stored.url(page): float(reader.pagerank[page])
        for reader in open_snapshot(folder).readers
        for page in np.flatnonzero(reader.live).tolist()
    }


def files_of(folder):
    """{name: (bytes, inode, time of writing)} of the index, less the record that every run renews."""
    paths = [path for path in (folder / "index").iterdir() if path.name != "checked"]
    return {path.name: (path.read_bytes(), path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


def debris_in(folder):
    return set(files_of(folder)) - {"manifest", *open_snapshot(folder).manifest.files}
