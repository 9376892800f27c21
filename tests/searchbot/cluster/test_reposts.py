import random

import numpy as np

from indexer.store.checker import verify_store
from indexer.store.page import Fingerprint, Page
from searchbot.cluster import reposts
from searchbot.cluster.executor import LocalExecutor
from searchbot.config import Config
from tests.clusters import Twins, spread_url
from tests.corpus import store_in


def drifting(step):
    """Each is like the few next to it and no others, so that copies form long chains."""
    signature = np.arange(128, dtype="<u4") * 1000 + (np.arange(128) // 4 + 4 * step) // 32
    return Fingerprint(signature.astype("<u4").tobytes(), 0, b"", b"", b"\0\0", 0.7, 0.9)


def originals(*folders):
    found = {}
    for folder in folders:
        with store_in(folder) as store:
            found |= {url: store.original(url) for url in store.urls()}
    return found


def test_pages_are_marked_as_in_one_store_through_any_history(tmp_path, monkeypatch):
    monkeypatch.setattr(reposts, "_PAGES_AT_ONCE", 20)
    monkeypatch.setattr(reposts, "_FINGERPRINTS_AT_ONCE", 7)
    draw, twins = random.Random(3), Twins(tmp_path)
    for _ in range(5):
        for number in draw.sample(range(40), 15):
            twins.put([Page(spread_url(number), text=str(draw.random()))], drifting(draw.randrange(40)))
        for number in draw.sample(range(40), 5):
            twins.retire(spread_url(number))
        reposts.mark_cross_shard_duplicates(twins.sharded, LocalExecutor(twins.sharded, Config()))
        expected = originals(twins.alone)
        assert originals(*twins.shards) == expected
        assert None in expected.values() and any(expected.values())
    assert sum(map(verify_store, twins.shards)) == len(expected)
