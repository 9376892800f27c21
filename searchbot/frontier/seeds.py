"""The remembered seeds, and what becomes of their pages when their options change or they are forgotten."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from indexer.errors import SearchbotError
from indexer.store.database import transaction
from indexer.store.store import PageStore
from searchbot.config.crawl import Crawl
from searchbot.frontier import retirement
from searchbot.frontier.options import Seed, SeedOptions
from searchbot.frontier.scope import root_of
from searchbot.frontier.seed_group import SeedGroup


def list_seeds(db: sqlite3.Connection) -> dict[str, SeedOptions]:
    query = "SELECT url, options FROM seeds JOIN territories ON id = territory ORDER BY seeds.rowid"
    return {url: SeedOptions.from_json(options) for url, options in db.execute(query)}


def options_of(seed: Seed, known: Mapping[str, SeedOptions], changes: Mapping[str, Any]) -> SeedOptions:
    options = known.get(seed.url, SeedOptions()).with_changes(changes)
    return options.with_changes({"category": seed.category or options.category})


def remember(
    store: PageStore, seeds: Sequence[Seed], changes: Mapping[str, Any], config: Crawl
) -> tuple[dict[int, list[str]], int]:
    """Record seeds with their options. Returns their URLs by territory, and how many pages that retired."""
    db, known = store.db, list_seeds(store.db)
    groups: dict[int, list[str]] = defaultdict(list)
    moves: dict[int, dict[str, int | None]] = defaultdict(dict)
    with transaction(db):
        for url, options in {seed.url: options_of(seed, known, changes) for seed in seeds}.items():
            key = (root_of(url, options.scope), options.to_json())
            db.execute("INSERT OR IGNORE INTO territories (root, options) VALUES (?, ?)", key)
            (new,) = db.execute("SELECT id FROM territories WHERE root = ? AND options = ?", key).fetchone()
            if (old := _group_of(db, url)) and old != new:
                moves[old][url] = new
            db.execute("INSERT INTO seeds VALUES (?, ?) ON CONFLICT (url) DO UPDATE SET territory = ?2", (url, new))
            groups[new].append(url)
        return groups, _move(store, moves, config)


def forget(store: PageStore, urls: Sequence[str], config: Crawl) -> int:
    """Drop seeds. Returns how many pages only they led to, which are now retired."""
    moves: dict[int, dict[str, int | None]] = defaultdict(dict)
    with transaction(store.db):
        for url in dict.fromkeys(urls):
            if (old := _group_of(store.db, url)) is None:
                raise SearchbotError(f"{url} is not a seed. Run `searchbot seeds` to list them.")
            store.db.execute("DELETE FROM seeds WHERE url = ?", (url,))
            moves[old][url] = None
        return _move(store, moves, config)


def _group_of(db: sqlite3.Connection, url: str) -> int | None:
    row = db.execute("SELECT territory FROM seeds WHERE url = ?", (url,)).fetchone()
    return row[0] if row else None


def _move(store: PageStore, moves: Mapping[int, Mapping[str, int | None]], config: Crawl) -> int:
    """Seeds have left their territories, for others or for none. Retire just what is left outside."""
    if not moves:
        return 0
    db = store.db
    released: set[int] = set()
    for key, leaving in moves.items():
        old = SeedGroup(db, key, config)
        successors: dict[int, list[str]] = defaultdict(list)
        for url, successor in leaving.items():
            if successor is not None:
                successors[successor].append(url)
        if store.meta("shard"):  # a path to a page may lead through other shards, so only a crawl can judge it
            old.restart()
        else:
            released.update(_release(old, list(leaving)))
        for successor, urls in successors.items():
            _inherit(SeedGroup(db, successor, config), urls, old)
        if not old.seeds():
            if not successors:
                released.update(page for (page,) in db.execute("SELECT id FROM reach WHERE territory = ?", (key,)))
            db.execute("DELETE FROM reach WHERE territory = ?", (key,))
            db.execute("DELETE FROM territories WHERE id = ?", (key,))
    retired = retirement.retire_released(store, released)
    retirement.update_depths(store)
    retirement.collect_garbage(db)
    return retired


def _release(old: SeedGroup, leaving: list[str]) -> list[int]:
    """Let go of the URLs that the leaving seeds lead to and the remaining ones do not."""
    old.restart()
    old.replay(leaving)
    theirs = old.round
    old.restart()
    old.replay(old.seeds())
    where = "WHERE territory = ? AND reached = ?"
    released = [key for (key,) in old.db.execute(f"SELECT id FROM reach {where}", (old.id, theirs))]
    old.db.execute(f"UPDATE reach SET reached = 0 {where}", (old.id, theirs))
    if old.start_run is not None:
        old.restart()  # the unfinished crawl walks again, and fetches only what it has yet to fetch
    return released


def _inherit(successor: SeedGroup, seeds: list[str], old: SeedGroup) -> None:
    successor.restart()
    successor.replay(seeds)
    successor.restart()
    successor.set_start_run(successor.start_run or old.start_run)
    if not old.seeds():
        # Pages that nothing leads to at present have yet to be judged by a complete crawl.
        successor.db.execute(
            "INSERT OR IGNORE INTO reach (id, territory, host, round, reached, missed, depth, hops, source) "
            "SELECT reach.id, ?, reach.host, 0, min(reached, 1), missed, depth, hops, source "
            "FROM reach JOIN urls USING (id) WHERE territory = ? AND stored AND (reached OR missed)",
            (successor.id, old.id),
        )
