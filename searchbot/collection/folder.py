"""A plain data folder: a collection of one shard, worked on in this process."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.progress import Progress
from indexer.shards import ShardId
from searchbot.collection.base import Collection, Result
from searchbot.collection.shard import UNSHARDED, Shard
from searchbot.console import Console

if TYPE_CHECKING:
    from indexer.indexing.shard_update import IndexOptions, UpdateResult
    from searchbot.crawling.result import CrawlResult
    from searchbot.frontier.options import CrawlOptions
    from searchbot.reports.status import Status


class FolderCollection(Collection):
    def each(self, task: Callable[[Shard], Result]) -> list[Result]:
        with ExitStack() as stack:
            return [task(Shard(self.folder, UNSHARDED, self.config, stack))]

    def run(self, task: Callable[[Shard, Console], int], console: Console, *, writes: bool = False) -> int:
        return self.each(lambda shard: task(shard, console))[0]

    def require_all_shards(self, *, writes: bool = False) -> None:
        """It is the only one."""

    def shards_to_export(self) -> dict[Path, ShardId]:
        return {self.folder: UNSHARDED}

    def crawl(self, options: "CrawlOptions", progress: Progress) -> "CrawlResult":
        from searchbot.crawling.launch import crawl

        return crawl(self.folder, self.config, options, progress)

    def index(self, options: "IndexOptions", progress: Progress, *, small: bool = False) -> "UpdateResult":
        from indexer.indexing.update import update_index

        return update_index(self.folder, self.config, progress, **asdict(options))

    def status(self) -> "Status":
        from searchbot.reports.status import read_status

        return read_status(self.folder, self.config.words)
