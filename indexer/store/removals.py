"""The operator's removals: rules that keep pages out of search, whatever their sites say."""

from indexer.errors import SearchbotError
from indexer.store.database import transaction
from indexer.store.store import PageStore


def remove(store: PageStore, url: str, prefix: bool = False, purge: bool = False) -> int:
    """Keep a URL, or all that start with it, out of search. Returns how many stored pages that covers.

    A purge also drops their content and refuses it from then on. Its bytes stay in the file until `vacuum`.
    """
    with transaction(store.db):
        store.add_removal(url, prefix, purge)
        covered = list(store.find(url, prefix))
        for address, state, removed in covered:
            if state == "live" and purge:
                store.retire(address)
            elif not removed:
                store.set_removed(address, True)
    return sum(state == "live" for _, state, _ in covered)


def restore(store: PageStore, url: str, prefix: bool = False) -> int:
    """Drop the rule for a URL, or all rules below a prefix. Returns how many stored pages are back.

    A page that a wider rule covers stays out, and a purged one comes back only when it is fetched again.
    """
    count = 0
    with transaction(store.db):
        store.drop_removals(url, prefix)
        for address, state, removed in list(store.find(url, prefix)):
            if removed and not store.is_removed(address):
                store.set_removed(address, False)
                count += state == "live"
    return count


def vacuum(store: PageStore) -> None:
    """Rewrite the database and empty its log, which cannot be part of a transaction."""
    # secure_delete would miss earlier versions of a row, and the copies left when a B-tree moves one.
    store.db.execute("VACUUM")
    busy, _, _ = store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if busy:
        raise SearchbotError(
            "The pages are removed, but another process is reading the store, so their bytes are not yet erased. "
            "Run this command again when it has ended."
        )
