"""The commands that act otherwise on a folder with shards, by name. Those with flags for a cluster are not here."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Any

from indexer.errors import SearchbotError, UsageError
from indexer.shards import LAYOUT, shards_in
from indexer.store.database import writer_lock
from searchbot.cli.options import Invocation
from searchbot.cluster.executor import is_whole, nearest_executor, on_each
from searchbot.cluster.layout import read_layout
from searchbot.collection.shard import Shard
from searchbot.console import Console, explain


class _Transcript(Console):
    def __init__(self, quiet: bool) -> None:
        super().__init__(quiet)
        self.lines: list[str] = []

    def error(self, message: str) -> None:
        self.lines.append(message)

    def progress(self, stage: str, done: int, total: int | None) -> None:
        """There is no terminal here."""


def _as_on_one_machine(name: str) -> Callable[..., int | None]:
    function: Callable[..., int | None] = import_module(f"searchbot.cli.{name}").command.callback.__wrapped__
    return function


def _run_there(shard: Shard, name: str, quiet: bool, options: dict[str, Any]) -> tuple[int, list[str]]:
    console = _Transcript(quiet)
    try:
        status = _as_on_one_machine(name)(Invocation(shard.folder, shard.config, console), **options) or 0
    except Exception as error:
        if (explained := explain(error)) is None:
            raise
        console.error(explained[0])
        status = explained[1]
    return status, [f"Shard {shard.id.number}: {line}" for line in console.lines]


def _on_every_shard(run: Invocation, name: str, **options: Any) -> int:
    with nearest_executor(run.folder, run.config) as executor:
        answers = on_each(executor, _run_there, name, run.console.quiet, options)
    for line in (line for _, lines in answers for line in lines):
        run.console.error(line)
    return max(status for status, _ in answers)


def check(run: Invocation) -> int:
    return _on_every_shard(run, "check")


def reprocess(run: Invocation) -> int:
    read_layout(run.folder)
    with writer_lock(run.folder):
        return _on_every_shard(run, "reprocess")


def seeds(run: Invocation, urls: tuple[str, ...]) -> int:
    from searchbot.cli.seeds import print_seeds
    from searchbot.cluster.pages import seeds_of

    if urls:
        read_layout(run.folder)
        with writer_lock(run.folder):
            return _on_every_shard(run, "seeds", urls=urls)
    with nearest_executor(run.folder, run.config) as executor:
        print_seeds(on_each(executor, seeds_of)[0])
    return 0


def inspect(run: Invocation, url: str, as_json: bool) -> None:
    from searchbot.cli.inspect import print_url_status
    from searchbot.cluster.pages import resolve_urls, url_status_of

    if not is_whole(run.folder):
        read_layout(run.folder)
    with nearest_executor(run.folder, run.config) as executor:
        print_url_status(url_status_of(executor, *resolve_urls(executor, [url])), as_json)


def remove(run: Invocation, urls: tuple[str, ...], prefix: bool, undo: bool, purge: bool) -> int:
    from indexer.indexing.shard_update import IndexOptions
    from searchbot.cli.remove import check_flags, report
    from searchbot.cluster.index import has_begun, index_shards
    from searchbot.cluster.pages import apply_removals, erase, resolve_urls

    check_flags(undo, purge)
    read_layout(run.folder)
    with nearest_executor(run.folder, run.config) as executor:
        meant = resolve_urls(executor, urls, prefix)
        removals = apply_removals(executor, meant, prefix, undo, purge)
        if any(on_each(executor, has_begun)):
            index_shards(run.folder, nullcontext(executor), IndexOptions(purge=purge, wait=True), run.console.progress)
        if purge:
            on_each(executor, erase)
    still_out = [removal.url for removal in removals if removal.still_out]
    return report(run.console, meant, [removal.pages for removal in removals], still_out, undo, purge)


def export(run: Invocation, form: str) -> None:
    """The pages do not go through Dask."""
    from searchbot.archives.warc import write_warc
    from searchbot.cluster.pages import crossing_redirects

    if (run.folder / LAYOUT).exists() and not is_whole(run.folder):
        remedy = "Run `searchbot export --data DIR/shards/K` for each shard, on its machine"
        raise SearchbotError(f"Some shards of {run.folder} are on other machines. {remedy}.")
    for folder in shards_in(run.folder):
        _as_on_one_machine("export")(Invocation(folder, run.config, run.console), form)
        if form == "warc":
            write_warc(crossing_redirects(folder), sys.stdout.buffer)


def import_(run: Invocation, **options: Any) -> None:
    raise UsageError(f"{run.folder} is in shards, which only a crawl can fill. Import into another --data DIR.")
