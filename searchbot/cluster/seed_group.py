"""One shard's part of a walk. Links to other shards' hosts go into `handovers`, in the transaction of their page."""

import sqlite3
from collections.abc import Container, Iterable
from typing import NamedTuple

from indexer.analysis.urls import host_of, page_id
from indexer.shards import ShardId
from searchbot.config.crawl import Crawl
from searchbot.frontier.crawldb import Outlinks, UrlRecord, redirects, url_id
from searchbot.frontier.seed_group import MAX_HOPS, SeedGroup, _Link

_HAND_OVER = """INSERT INTO handovers VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 1)
    ON CONFLICT (territory, id) DO UPDATE
    SET round = ?3, weight = ?5, depth = ?6, hops = ?7, pending = 1 WHERE round != ?3 OR depth > ?6"""


class ForwardedLink(NamedTuple):
    url: str
    weight: float
    depth: int
    hops: int
    sitemap: bool


class SeedRedirect(NamedTuple):
    """Where a seed redirects. That widens the scope on every shard."""

    url: str
    source: str


def name_of(db: sqlite3.Connection, key: int) -> int:
    """What all shards call a territory, whose id is each one's own."""
    return page_id(" ".join(db.execute("SELECT root, options FROM territories WHERE id = ?", (key,)).fetchone()))


class ShardSeedGroup(SeedGroup):
    def __init__(
        self, db: sqlite3.Connection, key: int, config: Crawl, blocked: Container[str], shard_id: ShardId
    ) -> None:
        super().__init__(db, key, config, blocked)
        self._shard_id = shard_id
        self.name = name_of(db, key)
        self.landings: set[SeedRedirect] = set()
        self.settled_everywhere: int | None = None  # set once the walk has ended on every shard
        self._untold: list[SeedRedirect] = []

    def owns(self, url: str) -> bool:
        return self._shard_id.owns(url)

    def admit(
        self, outlinks: Outlinks, depth: int, source: UrlRecord | None = None, hops: int = 0, sitemap: bool = False
    ) -> None:
        staying, leaving = {}, []
        passed = {} if sitemap else self._passed
        for url, weight in outlinks.items():
            if url in passed and passed[url] <= depth:
                continue
            # A link that is cut stays too, to be recorded as such.
            if self.owns(url) or self._cut(_Link(url, 0, host_of(url), weight, None, None), depth, hops, sitemap):
                staying[url] = weight
            elif depth or source:  # else it is a seed, which every shard knows
                leaving.append((self.id, url_id(url, sitemap), self.round, url, weight, depth, hops, sitemap))
                passed[url] = depth
        self.db.executemany(_HAND_OVER, leaving)
        super().admit(staying, depth, source, hops, sitemap)

    def pending(self, limit: int) -> list[ForwardedLink]:
        query = (
            "SELECT url, weight, depth, hops, sitemap FROM handovers INDEXED BY handovers_pending "
            "WHERE territory = ? AND round = ? AND pending LIMIT ?"
        )
        return list(map(ForwardedLink._make, self.db.execute(query, (self.id, self.round, limit))))

    def acknowledge(self, handovers: Iterable[ForwardedLink]) -> None:
        """Their owners have them on disk. One that a shorter path has reached meanwhile must go again."""
        rows = [(self.id, url_id(each.url, each.sitemap), each.depth) for each in handovers]
        self.db.executemany("UPDATE handovers SET pending = 0 WHERE territory = ? AND id = ? AND depth = ?", rows)

    def take(self, handovers: Iterable[ForwardedLink]) -> None:
        for url, weight, depth, hops, sitemap in handovers:
            self.admit({url: weight}, depth, None, hops, sitemap)

    def _land(self, url: str, source: str | None = None) -> bool:
        if source and (landing := SeedRedirect(url, source)) not in self.landings:
            self.landings.add(landing)
            self._untold.append(landing)
        return super()._land(url, source)

    def untold_landings(self) -> list[SeedRedirect]:
        """They need not be kept: each run finds them again in the redirects that the shards have stored."""
        untold, self._untold = self._untold, []
        return untold

    def hear(self, landing: SeedRedirect) -> None:
        if landing not in self.landings:
            self.landings.add(landing)
            onward = [(each.redirect, each.url) for each in redirects(self.db, landing.url)[:MAX_HOPS] if each.redirect]
            if sum(self._land(url, source) for url, source in [landing, *onward]):
                self._reconsider()

    def is_walked_here(self) -> bool:
        return super().is_walked()

    def settled_here(self) -> int:
        return super().settled()

    def is_walked(self) -> bool:
        return self.settled_everywhere is not None

    def settled(self) -> int:
        """The link to a page that is missed here may have moved to one that another shard failed to read."""
        return self.settled_everywhere or 0
