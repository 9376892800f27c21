"""The interface through which every command reaches its data."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from indexer.progress import Progress
from indexer.shards import ShardId
from searchbot.collection.shard import Shard
from searchbot.config import Config
from searchbot.console import Console, Watcher, unwatched

if TYPE_CHECKING:  # each is slow to load, and most commands need none
    from indexer.indexing.embedding import EmbeddingResult
    from indexer.indexing.shard_update import IndexOptions, UpdateResult
    from searchbot.crawling.result import CrawlResult
    from searchbot.frontier.options import CrawlOptions

Result = TypeVar("Result")


@dataclass(frozen=True)
class Collection(ABC):
    """A task may be pickled and sent to a worker: make it a module's function, or a `partial` of one."""

    folder: Path
    config: Config

    @abstractmethod
    def local_shards(self) -> dict[Path, ShardId]:
        """Those on this disk, in order."""

    def has_remote_shards(self) -> bool:
        return False

    def each(self, task: Callable[[Shard], Result]) -> list[Result]:
        """The task's result on every shard, in order."""
        results = []
        for folder, shard_id in self.local_shards().items():
            with ExitStack() as stack:
                results.append(task(Shard(folder, shard_id, self.config, stack)))
        return results

    @abstractmethod
    def run(self, task: Callable[[Shard, Console], int], console: Console, *, writes: bool = False) -> int:
        """Like `each`, for a task that prints messages. Returns the worst exit status."""

    @abstractmethod
    def require_all_shards(self, *, writes: bool = False) -> None:
        """Refuse if this is only part of a cluster; for writing, unless the cluster is run from here."""

    @abstractmethod
    def forget_forwarded(self, urls: set[str]) -> None:
        """Erase the record of having sent these links to other shards."""

    @abstractmethod
    def crawl(self, options: "CrawlOptions", progress: Progress, watcher: Watcher = unwatched) -> "CrawlResult": ...

    @abstractmethod
    def index(self, options: "IndexOptions", progress: Progress, *, small: bool = False) -> "UpdateResult":
        """A `small` run is not worth starting workers for."""

    @abstractmethod
    def embed(self, max_time: float | None, progress: Progress, *, download_bar: bool = False) -> "EmbeddingResult":
        """After `index`, if meaning is on."""
