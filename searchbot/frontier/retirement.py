"""When a page leaves. During a crawl none does: they are judged together at its end, host by host."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from indexer.store.store import PageStore
from searchbot.frontier.crawldb import VANISHED
from searchbot.frontier.seed_group import SeedGroup

MASS_REMOVAL = 20  # more pages than this, and more than half of a host's, are held

_CLAIMED = "EXISTS (SELECT 1 FROM reach WHERE id = urls.id AND reached)"
_LEAVING = f"stored AND (state IN {VANISHED} OR NOT {_CLAIMED})"
_WITHIN = "EXISTS (SELECT 1 FROM reach WHERE id = urls.id AND +territory IN (SELECT value FROM json_each(?1)))"


@dataclass(frozen=True)
class HeldRemoval:
    host: str
    leaving: int
    pages: int

    def __str__(self) -> str:
        return (
            f"{self.leaving} of the {self.pages} pages of {self.host} have vanished, so their removal is held. "
            "If the site has really dropped them, run `searchbot crawl --confirm-removals`."
        )


def held_removals(db: sqlite3.Connection) -> list[HeldRemoval]:
    return [HeldRemoval(*row) for row in db.execute("SELECT host, leaving, pages FROM holds ORDER BY host")]


def finish(group: SeedGroup) -> None:
    """End a crawl whose queue is empty, and let go of the URLs that are proved to be out of its reach.

    The proof is that every URL within reach has given a conclusive answer since the other was first missed.
    A complete crawl with no errors gives that at once. One with a time-out, or one that passed over pages that
    were not due, does not: the link may have moved to a page that was not read.
    """
    db = group.db
    group.replay(group.seeds())  # those that this run was not asked to crawl keep their pages
    values = {"id": group.id, "round": group.round, "since": group.start_run}
    db.execute(
        "UPDATE reach SET missed = :since WHERE territory = :id AND reached NOT IN (0, :round) AND missed IS NULL",
        values,
    )
    release = "UPDATE reach SET reached = 0 WHERE territory = ? AND reached AND missed <= ?"
    db.execute(release, (group.id, group.conclusive_run()))
    group.set_start_run(None)


def retire_vanished(
    store: PageStore, groups: Collection[int], added: Mapping[str, int], complete: bool, confirmed: bool
) -> tuple[int, list[HeldRemoval]]:
    """Retire the vanished pages of these territories. Returns how many, and the hosts where that is held.

    `added` counts each host's new pages, which must not make its loss look smaller.
    """
    db, within = store.db, json.dumps(list(groups))
    leaving: dict[str, list[int]] = defaultdict(list)
    for key, host in db.execute(f"SELECT id, host FROM urls WHERE {_LEAVING} AND {_WITHIN}", (within,)):
        leaving[host].append(key)
    totals = dict(db.execute("SELECT host, count(*) FROM urls WHERE stored GROUP BY host")) if leaving else {}
    before = {hold.host: hold for hold in held_removals(db)}
    retired, holds = 0, []
    for host, keys in leaving.items():
        pages = max(before[host].pages if host in before else totals[host] - added.get(host, 0), len(keys))
        # A run that stopped early has not seen whether the rest of the held pages are back.
        if not confirmed and (len(keys) > max(MASS_REMOVAL, pages / 2) or (host in before and not complete)):
            holds.append(HeldRemoval(host, len(keys), pages))
            db.execute("REPLACE INTO holds VALUES (?, ?, ?)", (host, len(keys), pages))
        else:
            retired += _retire(store, keys)
    _lift_holds(db)
    return retired, holds


def retire_released(store: PageStore, keys: Iterable[int]) -> int:
    """Retire those of these pages that no territory claims. The operator has asked for it, so nothing is held."""
    query = f"SELECT 1 FROM urls WHERE id = ? AND stored AND NOT {_CLAIMED}"
    retired = _retire(store, [key for key in keys if store.db.execute(query, (key,)).fetchone()])
    _lift_holds(store.db)
    return retired


def _retire(store: PageStore, keys: list[int]) -> int:
    for key in keys:
        url, state, redirect = store.db.execute("SELECT url, state, redirect FROM urls WHERE id = ?", (key,)).fetchone()
        store.retire(url, redirect)
        unlinked = "" if state in VANISHED else ", state = 'unlinked', reason = '', run = 0"
        store.db.execute(f"UPDATE urls SET stored = 0{unlinked} WHERE id = ?", (key,))
    return len(keys)


def _lift_holds(db: sqlite3.Connection) -> None:
    db.execute(f"DELETE FROM holds WHERE host NOT IN (SELECT host FROM urls WHERE {_LEAVING})")


def depth_and_category(db: sqlite3.Connection, key: int) -> tuple[int, str | None]:
    """A page's least depth from any seed, and the category of the nearest seed that has one."""
    rows = db.execute(
        "SELECT depth, json_extract(options, '$.category') FROM reach JOIN territories ON territories.id = territory "
        "WHERE reach.id = ? AND reached ORDER BY 1, 2",
        (key,),
    ).fetchall()
    return rows[0][0], next((category for _, category in rows if category), None)


def update_depths(store: PageStore, groups: Collection[int] | None = None) -> None:
    """Give pages their final depth and category: the first path that led to one was seldom the shortest."""
    query = f"SELECT id, url FROM urls WHERE stored AND {_CLAIMED} AND (?1 = 'null' OR {_WITHIN})"
    for key, url in store.db.execute(query, (json.dumps(groups and list(groups)),)):
        store.set_depth_and_category(url, *depth_and_category(store.db, key))


def collect_garbage(db: sqlite3.Connection) -> None:
    """Forget the URLs that nothing leads to. Of a retired page the record stays, to say why it went."""
    db.execute(
        "DELETE FROM reach WHERE NOT reached AND NOT (SELECT stored FROM urls WHERE id = reach.id) "
        "AND round < (SELECT round FROM territories WHERE id = territory AND since IS NULL)"
    )
    db.execute(
        "DELETE FROM urls WHERE NOT EXISTS (SELECT 1 FROM reach WHERE id = urls.id) "
        "AND NOT EXISTS (SELECT 1 FROM pages WHERE id = urls.id AND (stored OR state = 'gone'))"
    )
    # Without its leads, a body has to be read afresh even if it is the same.
    unused = "content IS NOT NULL AND NOT stored AND NOT EXISTS (SELECT 1 FROM reach WHERE id = urls.id)"
    db.execute(f"UPDATE urls SET content = NULL, run = 0, interval = NULL WHERE {unused}")
    db.execute("DELETE FROM leads WHERE (SELECT content FROM urls WHERE id = leads.id) IS NULL")
    db.execute("DELETE FROM traps WHERE host NOT IN (SELECT host FROM reach WHERE reached)")
