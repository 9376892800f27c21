"""What the operator asks about single pages, put to every shard."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from indexer.shards import shards_in
from indexer.store.database import connect
from indexer.store.removals import remove, restore, vacuum
from indexer.store.store import PageStore
from searchbot.archives.records import Redirect
from searchbot.cluster.executor import ShardExecutor, on_each
from searchbot.collection.shard import Shard
from searchbot.frontier.crawldb import crawled_redirects
from searchbot.frontier.options import SeedOptions
from searchbot.frontier.seedlist import resolve_url
from searchbot.frontier.seeds import list_seeds
from searchbot.reports.url_status import UrlStatus, read_url_status


@dataclass(frozen=True)
class Removal:
    url: str
    pages: int
    still_out: bool


def resolve_urls(executor: ShardExecutor, texts: Sequence[str], prefix: bool = False) -> list[str]:
    """A URL with no scheme is https if that is stored, which only the shard of its host knows."""
    spellings = on_each(executor, _meant, texts, prefix)
    return list(
        dict.fromkeys(max(each, key=lambda url: url.startswith("https:")) for each in zip(*spellings, strict=True))
    )


def _meant(shard: Shard, texts: Sequence[str], prefix: bool) -> list[str]:
    return [resolve_url(shard.store, text, prefix) for text in texts]


def url_status_of(executor: ShardExecutor, url: str) -> UrlStatus:
    """A link that was cut is known only to the shard that met it."""
    found = on_each(executor, _url_status, url)
    return min(found, key=lambda each: (each[1].state == "unknown", not each[0]))[1]


def _url_status(shard: Shard, url: str) -> tuple[bool, UrlStatus]:
    return shard.id.owns(url), read_url_status(shard.folder, url, shard.config.crawl)


def apply_removals(
    executor: ShardExecutor, urls: Sequence[str], prefix: bool, undo: bool, purge: bool
) -> list[Removal]:
    """Every shard keeps every rule, since a prefix may cover several hosts."""
    answers = zip(*on_each(executor, _apply, urls, prefix, undo, purge), strict=True)
    return [Removal(some[0].url, sum(each.pages for each in some), some[0].still_out) for some in answers]


def _apply(shard: Shard, urls: Sequence[str], prefix: bool, undo: bool, purge: bool) -> list[Removal]:
    store = shard.store
    counts = [restore(store, url, prefix) if undo else remove(store, url, prefix, purge) for url in urls]
    return [Removal(url, count, undo and store.is_removed(url)) for url, count in zip(urls, counts, strict=True)]


def erase(shard: Shard) -> None:
    vacuum(shard.store)


def seeds_of(shard: Shard) -> dict[str, SeedOptions]:
    return list_seeds(shard.store.db)


def crossing_redirects(folder: Path) -> Iterator[Redirect]:
    """A shard's redirects to the hosts of others, which it cannot see to be stored."""
    place = shards_in(folder)[folder]
    with closing(connect(folder)) as db:
        yield from (Redirect(url, target) for url, target in crawled_redirects(PageStore(db)) if not place.owns(target))
