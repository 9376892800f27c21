from random import Random

import numpy as np
import pytest

from indexer.index import cursors, postings
from indexer.index.lexicon import POSTINGS
from indexer.index.postings import BLOCK, BOUND_LIMIT, BOUNDS, SKIP, SPARE, DocSet, PostingLists, Streams

SIZES = [1, 2, 31, 32, 33, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 5 * BLOCK + 7]
READERS = {
    "numpy": (postings.decode, postings.occurrences),
    "numba": (lambda *a: cursors.decode.compiled(*a), lambda *a: cursors.occurrences.compiled(*a)),
}


def random_list(random, pages):
    """{page: positions}, from the narrowest values to the widest."""
    size = random.choice(SIZES)
    most, reach = random.choice([(1, 1), (1, 50), (3, 1000), (70, 100), (4, 1 << 31)])
    chosen = sorted(random.sample(range(random.choice([size, pages])), size))
    return {page: sorted(random.sample(range(reach), random.randint(1, most))) for page in chosen}


def written(lists, placed, lengths):
    """The first `placed` lists have positions."""
    columns = (
        [len(each) for each in lists],
        [page for each in lists for page in each],
        [len(positions) for each in lists for positions in each.values()],
        [position for each in lists[:placed] for positions in each.values() for position in positions],
    )
    streams, entries = postings.encode(PostingLists(*(np.array(column, np.int32) for column in columns)), lengths)
    return Streams(*(np.frombuffer(stream.tobytes() + SPARE.tobytes(), np.uint32) for stream in streams)), entries


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("seed", range(8))
def test_any_choice_of_lists_reads_back_as_written(reader, seed):
    decode, occurrences = READERS[reader]
    random, size = Random(seed), 100_000
    lists = [random_list(random, size) for _ in range(30)]
    streams, entries = written(lists, 20, np.ones(size, np.int32))
    chosen = random.choices(range(30), k=20)
    pages, counts = decode(streams, entries[chosen])
    expected = [(page, len(positions)) for key in chosen for page, positions in lists[key].items()]
    assert list(zip(pages.tolist(), counts.tolist(), strict=True)) == expected
    chosen = [key for key in chosen if key < 20]
    for share in 0.0002, 0.005, 0.05, 0.5, 1:
        wanted = np.random.default_rng(seed).random(size) < share
        assert occurrences(streams, entries[chosen], DocSet.where(wanted)).tolist() == [
            page << 32 | at for key in chosen for page, places in lists[key].items() if wanted[page] for at in places
        ]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("absent", [0, 2])
def test_absent_keys_have_no_postings(reader, absent):
    decode, occurrences = READERS[reader]
    streams, entries = written([{0: [3]}], 1, np.ones(1, np.int32))
    nothing = np.zeros((absent, entries.shape[1]), np.int64)
    assert [len(array) for array in decode(streams, nothing)] == [0, 0]
    assert len(occurrences(streams, nothing, DocSet.where(np.ones(1, bool)))) == 0


def test_a_skip_bounds_the_counts_and_lengths_of_its_block():
    pages = {page: [0] for page in range(3 * BLOCK)} | {5: [1, 2, 3], BLOCK: list(range(BOUND_LIMIT + 9))}
    lengths = np.full(3 * BLOCK, 1 << 20, np.int32)
    lengths[[7, BLOCK + 1]] = 12, 40
    streams, entries = written([pages], 1, lengths)
    assert entries[0, POSTINGS] == 0
    bounds = [divmod(int(word), 1 << 16) for word in streams.postings[BOUNDS : 3 * SKIP : SKIP]]
    assert bounds == [(12, 3), (40, BOUND_LIMIT), (BOUND_LIMIT, 1)]
