"""`searchbot remove`."""

from contextlib import closing

import click

from indexer.errors import UsageError
from searchbot.cli.options import Invocation, subcommand
from searchbot.console import Console


@subcommand("remove", "https://example.com/secret.html --purge", "--prefix https://example.com/drafts/")
@click.argument("urls", metavar="URL...", nargs=-1, required=True)
@click.option("--prefix", is_flag=True, help="Take every URL that starts with one of these.")
@click.option("--undo", is_flag=True, help="Let the pages back in.")
@click.option("--purge", is_flag=True, help="Erase their bytes too, from the store and the index.")
def command(run: Invocation, urls: tuple[str, ...], prefix: bool, undo: bool, purge: bool) -> int:
    """Take pages out of search at once, and keep them out.

    It can run during a crawl. A page that has not been crawled yet is kept out too.
    """
    from indexer.indexing.update import indexing_has_begun, update_index
    from indexer.store.database import connect
    from indexer.store.removals import remove, restore, vacuum
    from indexer.store.store import PageStore
    from searchbot.frontier.seedlist import resolve_url

    check_flags(undo, purge)
    with closing(connect(run.folder)) as db:
        store = PageStore(db)
        meant = list(dict.fromkeys(resolve_url(store, url, prefix) for url in urls))
        counts = [restore(store, url, prefix) if undo else remove(store, url, prefix, purge) for url in meant]
        if indexing_has_begun(run.folder):
            update_index(run.folder, run.config, wait=True, purge=purge, progress=run.console.progress)
        if purge:
            vacuum(store)
        still_out = [url for url in meant if undo and store.is_removed(url)]
    return report(run.console, meant, counts, still_out, undo, purge)


def check_flags(undo: bool, purge: bool) -> None:
    if undo and purge:
        raise UsageError("--undo and --purge cannot go together. Give one of them.")


def report(console: Console, meant: list[str], counts: list[int], still_out: list[str], undo: bool, purge: bool) -> int:
    for url, count in zip(meant, counts, strict=True):
        if url in still_out:
            console.error(f"{url} is still kept out by a wider rule. Undo that one, with --prefix.")
        elif not count and not undo:
            console.note(f"No stored page is at {url}; any that comes will be kept out.")
    total = sum(counts)
    console.note(f"{'Restored' if undo else 'Purged' if purge else 'Removed'} {total:,} page{'s' * (total != 1)}.")
    return 1 if still_out else 0
