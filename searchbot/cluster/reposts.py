"""Bringing each shard the fingerprints by which it knows reposts of other shards' pages."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from indexer.jobs import ShardJobs
from indexer.locks import hold
from indexer.store.remote_fingerprints import BANDS, RemoteFingerprints, needed_fingerprints, shared_bands
from searchbot.cluster.executor import ShardExecutor
from searchbot.collection.shard import Shard

_PAGES_AT_ONCE = 200_000  # whose bands are compared
_FINGERPRINTS_AT_ONCE = 2_000


def _job(shard: Shard) -> RemoteFingerprints:
    return RemoteFingerprints(shard.store)


def mark_reposts(folder: Path, executor: ShardExecutor) -> None:
    """Afterwards every page is marked as it would be on one machine. It can be killed, and repeated, at any point."""
    with hold(folder / "reposts.lock", "search for reposts", wait=True), executor.start(_job) as jobs:
        needed: list[dict[int, int]] = [{} for _ in range(jobs.size)]  # for each shard, its guests' homes by id
        step = len(BANDS) // (1 + sum(jobs.each(RemoteFingerprints.count)) // _PAGES_AT_ONCE) + 1
        for start in BANDS[::step]:
            shared = shared_bands(jobs.each(RemoteFingerprints.bands, range(start, start + step)))
            for shard, key, owner in needed_fingerprints(jobs.map(RemoteFingerprints.band_rows, shared)):
                needed[shard][key] = owner
        for asked in _batches(needed):
            copies = [copy for some in jobs.map(RemoteFingerprints.send, asked) for copy in some]
            jobs.map(RemoteFingerprints.receive, [[copy for copy in copies if copy[0][0] in each] for each in needed])
        jobs.map(RemoteFingerprints.keep_only, map(set, needed))
        while _pass_on_originals(jobs, needed):  # a chain of copies may cross shards several times
            pass


def _pass_on_originals(jobs: ShardJobs[RemoteFingerprints], needed: Sequence[Mapping[int, int]]) -> bool:
    news = False
    for asked in _batches(needed):
        shown = {key: url for some in jobs.map(RemoteFingerprints.originals, asked) for key, url in some.items()}
        news |= any(
            jobs.map(
                RemoteFingerprints.set_originals, [{key: shown[key] for key in shown if key in each} for each in needed]
            )
        )
    return news


def _batches(needed: Sequence[Mapping[int, int]]) -> Iterator[list[list[int]]]:
    """The ids of all guests, some at a time, by their home."""
    owners = sorted({pair for each in needed for pair in each.items()})
    for start in range(0, len(owners), _FINGERPRINTS_AT_ONCE):
        asked: list[list[int]] = [[] for _ in needed]
        for key, owner in owners[start : start + _FINGERPRINTS_AT_ONCE]:
            asked[owner].append(key)
        yield asked
