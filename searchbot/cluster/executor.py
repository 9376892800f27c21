"""Starting a job on every shard."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Concatenate, Protocol

from indexer.errors import SearchbotError
from indexer.jobs import Arguments, Job, Result, ShardJobs
from indexer.shards import LAYOUT, Layout, shards_in
from searchbot.cluster import NEEDS_EXTRA
from searchbot.cluster.layout import read_layout
from searchbot.collection.shard import Shard
from searchbot.config import Config


class ShardExecutor(Protocol):
    def start(self, make: Callable[[Shard], Job]) -> AbstractContextManager[ShardJobs[Job]]: ...


class LocalExecutor:
    """Works on the shards beneath a folder, one after another, in this process."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._shards, self._config = shards_in(folder), config

    @contextmanager
    def start(self, make: Callable[[Shard], Job]) -> Iterator[ShardJobs[Job]]:
        with ExitStack() as stack:
            jobs = [make(Shard(folder, place, self._config, stack)) for folder, place in self._shards.items()]
            yield ShardJobs.local(jobs)


def workers(folder: Path, config: Config, layout: Layout) -> AbstractContextManager[ShardExecutor]:
    try:
        from searchbot.cluster.scheduler import connect
    except ModuleNotFoundError:
        raise SearchbotError(NEEDS_EXTRA) from None
    return connect(folder, config, layout)


def is_whole(folder: Path) -> bool:
    """Whether all shards are beneath the folder."""
    places = list(shards_in(folder).values())
    return bool(places) and len(places) == places[0].count


@contextmanager
def nearest_executor(folder: Path, config: Config) -> Iterator[ShardExecutor]:
    """For light work, which needs Dask only to reach shards that are elsewhere."""
    if is_whole(folder) or not (folder / LAYOUT).exists():
        yield LocalExecutor(folder, config)
    else:
        with workers(folder, config, read_layout(folder)) as executor:
            yield executor


def _itself(shard: Shard) -> Shard:
    return shard


def on_each(
    executor: ShardExecutor,
    task: Callable[Concatenate[Shard, Arguments], Result],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> list[Result]:
    """A job of one step."""
    with executor.start(_itself) as jobs:
        return jobs.each(task, *arguments, **keywords)
