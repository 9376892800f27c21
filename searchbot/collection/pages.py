"""Inspecting and removing single pages."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import or_
from typing import NamedTuple

from indexer.index.manifest import FOLDER
from indexer.index.snapshot import open_snapshot
from indexer.progress import Progress
from indexer.search.site_facts import PageFacts, group_urls, page_facts
from indexer.store.copies import Sources, exact_copies, near_duplicates, read_sources
from indexer.store.database import durable_transaction
from indexer.store.removals import covered_rows, remove, restore, vacuum
from searchbot.collection.addresses import Known, first_known, resolve, with_index_files
from searchbot.collection.base import Collection
from searchbot.collection.shard import Shard
from searchbot.frontier.purge import erase, purged_outlinks, still_needed
from searchbot.reports.url_status import UrlStatus, read_url_status, with_site_facts


class Removal(NamedTuple):
    url: str
    pages: int
    still_out: bool  # After an undo, a wider rule still keeps the URL out.


class RemovalResult(NamedTuple):
    removals: list[Removal]
    copies: list[str]  # These had the same text, and were purged too.
    alike: list[str]  # These are near duplicates, and stay in search.


def inspect_page(collection: Collection, text: str) -> UrlStatus:
    """Return a URL's status from its own shard, or from another if only that one knows it.

    A link that was not followed is recorded on the shard that found it.
    """
    collection.require_all_shards()
    url = first_known(collection, with_index_files(collection, resolve(collection, [text], enough=Known.LINK)[0][:1]))
    found = collection.each(partial(_url_status, url))
    statuses = [status for is_owner, status in found if is_owner]
    statuses += [status for is_owner, status in found if not is_owner]
    status = next((status for status in statuses if status.state != "unknown"), statuses[0])
    if not (status.searchable and (facts := next(filter(None, collection.each(partial(_page_facts, url))), None))):
        return status
    by_shard = collection.each(partial(_group_urls, facts.group)) if facts.group else []
    return with_site_facts(status, facts, [each for urls in by_shard for each in urls])


def _page_facts(url: str, shard: Shard) -> PageFacts | None:
    return page_facts(open_snapshot(shard.folder), url, shard.config.sites) if shard.id.owns(url) else None


def _group_urls(group: int, shard: Shard) -> list[str]:
    return group_urls(open_snapshot(shard.folder), group)


def _url_status(url: str, shard: Shard) -> tuple[bool, UrlStatus]:
    """Return whether this shard owns a URL, and what the shard knows of it."""
    return shard.id.owns(url), read_url_status(shard.folder, url, shard.config)


def remove_pages(
    collection: Collection, texts: Sequence[str], prefix: bool, undo: bool, purge: bool, progress: Progress
) -> RemovalResult:
    """Remove, restore or purge pages, and commit the index."""
    result = record_removals(collection, texts, prefix=prefix, undo=undo, purge=purge)
    commit_at_once(collection, progress, purge=purge)
    if purge:
        _erase_purged_outlinks(collection)
    return result


def record_removals(
    collection: Collection, texts: Sequence[str], *, prefix: bool = False, undo: bool = False, purge: bool = False
) -> RemovalResult:
    """Remove, restore or purge pages in the store. Search follows at the index's next commit.

    Every shard keeps every rule, since a prefix may cover several hosts.
    """
    collection.require_all_shards(writes=True)
    targets = list(dict.fromkeys(url for urls in resolve(collection, texts, prefix=prefix, undo=undo) for url in urls))
    if not (prefix or purge):  # A purge finds every copy by its text.
        targets = with_index_files(collection, targets)
    copies, alike = ([], []) if undo else _find_copies(collection, targets, prefix, purge)
    # Only a purge takes copies. They go first, since a command that is run again finds them by the original's text.
    collection.each(partial(_remove, copies, prefix=False, undo=False, purge=True))
    by_shard = collection.each(partial(_remove, targets, prefix=prefix, undo=undo, purge=purge))
    by_url = zip(*by_shard, strict=True)
    totals = [removals[0]._replace(pages=sum(each.pages for each in removals)) for removals in by_url]
    return RemovalResult(totals, copies, alike)


def _erase_purged_outlinks(collection: Collection) -> None:
    """Erase the URLs that purged pages linked to, except those that some shard still needs."""
    urls = set[str]().union(*collection.each(_purged_outlinks))
    urls.difference_update(*collection.each(partial(_still_needed, urls)))
    collection.forget_forwarded(urls)
    collection.each(partial(_erase, urls))


def commit_at_once(collection: Collection, progress: Progress, *, purge: bool = False) -> None:
    """Bring the index up to date now, if there is one, queueing behind any index run."""
    from indexer.indexing.shard_update import IndexOptions

    if any(collection.each(_indexing_has_begun)):
        collection.index(IndexOptions(purge=purge, wait=True), progress, small=True)


def _find_copies(collection: Collection, urls: Sequence[str], prefix: bool, purge: bool) -> tuple[list[str], list[str]]:
    """Return the exact copies that a purge takes too, and the near duplicates that stay."""
    sources = reduce(or_, collection.each(partial(_read_sources, urls, prefix)))
    copies = set[str]().union(*collection.each(partial(_exact_copies, sources))) if purge else set()
    alike = set[str]().union(*collection.each(partial(_near_duplicates, sources)))
    return sorted(copies), sorted(alike - copies)


def _read_sources(urls: Sequence[str], prefix: bool, shard: Shard) -> Sources:
    """Read what is needed to find copies of the pages that these removals cover."""
    covered = [page_url for url in urls for page_url, _, _ in covered_rows(shard.store, url, prefix)]
    return read_sources(shard.store, covered)


def _exact_copies(sources: Sources, shard: Shard) -> list[str]:
    return exact_copies(shard.store, sources)


def _near_duplicates(sources: Sources, shard: Shard) -> list[str]:
    return near_duplicates(shard.store, sources)


def _remove(urls: Sequence[str], shard: Shard, *, prefix: bool, undo: bool, purge: bool) -> list[Removal]:
    """Remove these URLs from one shard, or with `undo` let them back in, and return the outcome for each."""
    store = shard.store
    with durable_transaction(store.db):
        counts = [restore(store, url, prefix) if undo else remove(store, url, prefix, purge) for url in urls]
    return [Removal(url, count, undo and store.is_removed(url)) for url, count in zip(urls, counts, strict=True)]


def _indexing_has_begun(shard: Shard) -> bool:
    """Return whether any index run may have read the store, even one that was killed or has not yet committed."""
    return (shard.folder / FOLDER).exists()


def _purged_outlinks(shard: Shard) -> set[str]:
    return purged_outlinks(shard.store)


def _still_needed(urls: set[str], shard: Shard) -> set[str]:
    return still_needed(shard.store, urls)


def _erase(urls: set[str], shard: Shard) -> None:
    erase(shard.store, urls)
    vacuum(shard.store)
