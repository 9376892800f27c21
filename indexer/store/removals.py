"""The operator's removals: rules that keep pages out of search, whatever their sites say."""

from indexer.analysis.urls import page_id
from indexer.errors import SearchbotError
from indexer.store.database import transaction
from indexer.store.page_schema import NEXT_CHANGE
from indexer.store.store import PageStore


def remove(store: PageStore, url: str, prefix: bool = False, purge: bool = False) -> int:
    """Keep a URL, or all that start with it, out of search. Returns how many stored pages that covers.

    A purge also drops their content and refuses it from then on. Its bytes stay in the file until `vacuum`.
    """
    with transaction(store.db):
        store.db.execute(
            "INSERT INTO removals VALUES (?, ?, ?) ON CONFLICT (prefix, url) DO UPDATE SET purge = purge OR ?3",
            (prefix, url, purge),
        )
        covered = _covered(store, url, prefix)
        for address, live, removed in covered:
            if live and purge:
                store.retire(address)
            elif not removed:
                store.duplicates.remove_from_buckets(page_id(address))
                _flag(store, address, removed=True)
    return sum(live for _, live, _ in covered)


def restore(store: PageStore, url: str, prefix: bool = False) -> int:
    """Drop the rule for a URL, or all rules below a prefix. Returns how many stored pages are back.

    A page that a wider rule covers stays out, and a purged one comes back only when it is fetched again.
    """
    rules = "substr(url, 1, length(?1)) = ?1" if prefix else "prefix = 0 AND url = ?1"
    count = 0
    with transaction(store.db):
        store.db.execute(f"DELETE FROM removals WHERE {rules}", (url,))
        for address, live, removed in _covered(store, url, prefix):
            if removed and not store.is_removed(address):
                _flag(store, address, removed=False)
                store.duplicates.add_to_buckets(page_id(address))
                count += live
    return count


def _covered(store: PageStore, url: str, prefix: bool) -> list[tuple[str, int, int]]:
    condition, value = ("substr(url, 1, length(?1)) = ?1", url) if prefix else ("id = ?", page_id(url))
    return store.db.execute(f"SELECT url, state = 'live', removed FROM pages WHERE {condition}", (value,)).fetchall()


def _flag(store: PageStore, url: str, removed: bool) -> None:
    store.db.execute(f"UPDATE pages SET removed = ?, change = {NEXT_CHANGE} WHERE id = ?", (removed, page_id(url)))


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
