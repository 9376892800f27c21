"""Bringing each shard the fingerprints by which it knows reposts of other shards' pages."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from indexer.jobs import ShardJobs
from indexer.locks import hold
from indexer.store.remote_fingerprints import BANDS, RemoteFingerprints, needed_fingerprints, shared_bands
from searchbot.cluster.executor import ShardExecutor
from searchbot.collection.shard import Shard

_PAGES_AT_ONCE = 200_000  # whose bands are compared
_GUESTS_AT_ONCE = 2_000


def _guests(shard: Shard) -> RemoteFingerprints:
    return RemoteFingerprints(shard.store)


def mark_reposts(folder: Path, executor: ShardExecutor) -> None:
    """Afterwards every page is marked as it would be on one machine. It can be killed, and repeated, at any point."""
    with hold(folder / "reposts.lock", "search for reposts", wait=True), executor.start(_guests) as jobs:
        invited: list[dict[int, int]] = [{} for _ in range(jobs.size)]  # for each shard, its guests' homes by id
        step = len(BANDS) // (1 + sum(jobs.each(RemoteFingerprints.count)) // _PAGES_AT_ONCE) + 1
        for start in BANDS[::step]:
            shared = shared_bands(jobs.each(RemoteFingerprints.bands, range(start, start + step)))
            for shard, guest, home in needed_fingerprints(jobs.map(RemoteFingerprints.seats, shared)):
                invited[shard][guest] = home
        for asked in _batches(invited):
            guests = [guest for some in jobs.map(RemoteFingerprints.introduce, asked) for guest in some]
            jobs.map(
                RemoteFingerprints.receive, [[guest for guest in guests if guest[0][0] in each] for each in invited]
            )
        jobs.map(RemoteFingerprints.keep_only, map(set, invited))
        while _pass_on_originals(jobs, invited):  # a chain of copies may cross shards several times
            pass


def _pass_on_originals(jobs: ShardJobs[RemoteFingerprints], invited: Sequence[Mapping[int, int]]) -> bool:
    news = False
    for asked in _batches(invited):
        shown = {key: url for some in jobs.map(RemoteFingerprints.originals, asked) for key, url in some.items()}
        news |= any(
            jobs.map(RemoteFingerprints.learn, [{key: shown[key] for key in shown if key in each} for each in invited])
        )
    return news


def _batches(invited: Sequence[Mapping[int, int]]) -> Iterator[list[list[int]]]:
    """The ids of all guests, some at a time, by their home."""
    homes = sorted({pair for each in invited for pair in each.items()})
    for start in range(0, len(homes), _GUESTS_AT_ONCE):
        asked: list[list[int]] = [[] for _ in invited]
        for guest, home in homes[start : start + _GUESTS_AT_ONCE]:
            asked[home].append(guest)
        yield asked
