"""Erasing what the frontier knows of purged pages: their hashes, and the links that only they had.

A link may lead to another shard, so each step runs on every shard before the next begins.
"""

from collections.abc import Iterator

from indexer.store.database import transaction
from indexer.store.store import PageStore
from searchbot.frontier.crawldb import LISTS, read_outlinks, read_record, url_id, write_outlinks

_LEADS_ON = ("page", "noindex", "redirect", *LISTS)
_QUEUED = "SELECT 1 FROM reach WHERE id = ? AND rank IS NOT NULL"
_NAMED = """SELECT url FROM seeds UNION ALL SELECT url FROM handovers WHERE pending
    UNION ALL SELECT redirect FROM urls WHERE redirect IS NOT NULL"""


def purged_outlinks(store: PageStore) -> set[str]:
    return {url for key in _with_outlinks(store, purged=True) for url in read_outlinks(store.db, key)}


def still_needed(store: PageStore, urls: set[str]) -> set[str]:
    """Those that something else names, and those that are pages or may lead to some."""
    db = store.db
    needed = urls.intersection(url for (url,) in db.execute(_NAMED))
    for key in _with_outlinks(store, purged=False) if urls else ():
        needed.update(urls.intersection(read_outlinks(db, key)))
    for url in urls - needed:
        for record in filter(None, (read_record(db, key) for key in _ids(url))):
            if record.stored or record.state in _LEADS_ON or db.execute(_QUEUED, (record.id,)).fetchone():
                needed.add(url)
    return needed


def erase(store: PageStore, urls: set[str]) -> None:
    """Forget these URLs, and every purged page's hashes and validators."""
    db = store.db
    with transaction(db):
        for key in list(_with_outlinks(store, purged=True)):
            write_outlinks(db, key, {url: weight for url, weight in read_outlinks(db, key).items() if url not in urls})
            hashes = "(etag, modified, digest, wording, gist) = (NULL, NULL, NULL, NULL, NULL)"
            db.execute(f"UPDATE urls SET {hashes} WHERE id = ?", (key,))
        # A running crawl may have queued one meanwhile.
        keys = [(key,) for url in urls for key in _ids(url) if not db.execute(_QUEUED, (key,)).fetchone()]
        for table in ("urls", "leads", "reach"):
            db.executemany(f"DELETE FROM {table} WHERE id = ?", keys)
        db.executemany("DELETE FROM handovers WHERE territory IN (SELECT id FROM territories) AND id = ?", keys)


def _ids(url: str) -> tuple[int, int]:
    return url_id(url), url_id(url, sitemap=True)


def _with_outlinks(store: PageStore, *, purged: bool) -> Iterator[int]:
    rows = store.db.execute("SELECT id, url FROM leads JOIN urls USING (id)")
    return (key for key, url in rows if store.is_purged(url) == purged)
