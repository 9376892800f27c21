"""An index grown step by step answers as a rebuilt one."""

import shutil
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import mkdtemp

import hypothesis
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from indexer import Searcher
from indexer.index.checker import verify_index
from indexer.indexing import merging
from indexer.store.removals import remove, restore
from tests.corpus import address, debris_in, index, pages_of, postings_of, put, random_page, ranks_of, store_in

PAGES = 30
MODELS = ("web", "bm25", "cosine", "tfidf")
QUERIES = [
    *("files", "the file system", "running w3 w17", '"the file"', "软件包管理", "hash max_idle_time", "ind*", "w1*"),
    *("index -run", "title:file OR (w2 AND NOT w5)", "file category:news", "the file of w0 w1 w2 w3 w4 system run"),
]
NUMBERS = st.lists(st.integers(0, PAGES - 1), min_size=1, max_size=8)
SEEDS = st.integers(0, 1 << 16)


def assert_same_ranking(ours, theirs):
    """Scores agree page by page and rank by rank, so only near-ties can have swapped."""
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)


class GrowingIndex(RuleBasedStateMachine):
    def __init__(self, root):
        super().__init__()
        self.folder = Path(mkdtemp(dir=root))
        self.live, self.removed = {}, set()

    @initialize(seed=SEEDS)
    def start(self, seed):
        self.add_or_change(range(PAGES // 2), seed)
        index(self.folder)
        self.searcher = Searcher(self.folder)

    @rule(numbers=NUMBERS, seed=SEEDS)
    def add_or_change(self, numbers, seed):
        random = Random(seed)
        pages = [random_page(random, number, PAGES) for number in numbers]
        put(self.folder, pages)
        self.live |= {page.url: page for page in pages}

    @rule(numbers=NUMBERS, seed=SEEDS)
    def relink(self, numbers, seed):
        for url in self.live.keys() & map(address, numbers):
            self.live[url] = replace(self.live[url], links=random_page(Random(f"{seed}{url}"), 0, PAGES).links)
            put(self.folder, [self.live[url]])

    @rule(numbers=NUMBERS, target_number=st.none() | st.integers(0, PAGES - 1))
    def retire_or_redirect(self, numbers, target_number):
        with store_in(self.folder) as store:
            for url in map(address, numbers):
                store.retire(url, None if target_number is None else address(target_number))
                self.live.pop(url, None)

    @rule(numbers=NUMBERS)
    def remove_or_restore(self, numbers):
        with store_in(self.folder) as store:
            for url in map(address, numbers):
                (restore if url in self.removed else remove)(store, url)
                self.removed ^= {url}

    @rule(numbers=NUMBERS, seed=SEEDS)
    def change_and_index(self, numbers, seed):
        self.add_or_change(numbers[:2], seed)
        self.index(merge=False)

    @rule(merge=st.booleans())
    def index(self, merge):
        outcome = index(self.folder, merge=merge)
        assert pages_of(self.folder).keys() == self.live.keys() - self.removed
        assert outcome.segments <= 1 or not merge
        assert not debris_in(self.folder)

    def teardown(self):
        self.index(merge=False)
        assert verify_index(self.folder).pages == len(self.live.keys() - self.removed)
        rebuilt = shutil.copytree(self.folder, self.folder.with_suffix(".rebuilt"))
        index(rebuilt, rebuild=True)
        assert pages_of(self.folder) == pages_of(rebuilt)
        assert postings_of(self.folder) == postings_of(rebuilt)
        assert ranks_of(self.folder) == pytest.approx(ranks_of(rebuilt), abs=1e-9)
        with self.searcher as grown, Searcher(rebuilt, compiled=False) as fresh:
            for query in QUERIES:
                for model in MODELS:
                    assert_same_ranking(grown.top(query, PAGES, model=model), fresh.top(query, PAGES, model=model))
                ours, theirs = grown.search(query, 0), fresh.search(query, 0)
                assert (ours.total, ours.total_full, ours.facets) == (theirs.total, theirs.total_full, theirs.facets)
        shutil.rmtree(rebuilt)
        shutil.rmtree(self.folder)


@pytest.mark.parametrize("max_deleted", [0.2, 0.9])
def test_any_sequence_of_changes_and_merges_equals_a_rebuild(tmp_path, monkeypatch, seed, max_deleted):
    monkeypatch.setattr(merging, "SEGMENTS_PER_TIER", 4)
    monkeypatch.setattr("indexer.indexing.shard_update.MAX_DELETED", max_deleted)
    quick = settings(
        max_examples=8,
        stateful_step_count=15,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    seeded = hypothesis.seed(f"{seed} {max_deleted}")(lambda: GrowingIndex(tmp_path))
    run_state_machine_as_test(seeded, settings=quick)
