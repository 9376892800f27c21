"""The walk from a group of seeds. Every URL enters the frontier through `SeedGroup.admit`.

A round is one walk. It passes through a URL by following what the store holds for it, whether that was fetched
a moment ago or last month. So one mechanism serves a new page, an unchanged one, one that is not due, one that
failed tonight, and one met again by a shorter path. The caller holds the transaction.
"""

import sqlite3
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

from indexer.analysis.urls import host_of
from searchbot.config.crawl import Crawl
from searchbot.frontier import traps
from searchbot.frontier.crawldb import (
    LINK,
    NOFOLLOW,
    Outlinks,
    UrlRecord,
    read_outlinks,
    read_record,
    redirects,
    url_id,
)
from searchbot.frontier.options import SeedOptions
from searchbot.frontier.order import LAST, LEVEL, Ranker
from searchbot.frontier.robots import read_robots
from searchbot.frontier.scope import Scope, origin_of

MAX_HOPS = 20
_MAX_SEEN = 100_000


class _Link(NamedTuple):
    url: str
    id: int
    host: str
    weight: float
    rank: float | None  # if it is queued
    depth: int | None  # if this round has admitted it


class SeedGroup:
    def __init__(self, db: sqlite3.Connection, key: int, config: Crawl, blocked: Container[str] = ()) -> None:
        self.db, self.id = db, key
        row = db.execute("SELECT options, round, since FROM territories WHERE id = ?", (key,)).fetchone()
        self.options = SeedOptions.from_json(row[0])
        self.round: int = row[1]
        self.start_run: int | None = row[2]
        self.on_queue: Callable[[str, SeedGroup], None] = lambda host, group: None
        self._budget, self._blocked = config.trap_budget, blocked
        self.queued, sequence = db.execute(
            f"SELECT count(*), max(abs(CAST(rank AS INTEGER)) % {LEVEL}) FROM reach INDEXED BY reach_queue "
            "WHERE territory = ? AND rank IS NOT NULL",
            (key,),
        ).fetchone()
        self._ranker = Ranker(self.options.order, sequence or 0)
        self._scope = Scope(self.options)
        self.origins: set[str] = set()  # of the seeds, or of where they redirect
        # The least depth at which a link could still change anything. Menus repeat on every page, and stop here.
        self._seen: dict[str, int] = {}

    def seeds(self) -> list[str]:
        return [url for (url,) in self.db.execute("SELECT url FROM seeds WHERE territory = ?", (self.id,))]

    def hosts(self) -> list[str]:
        """The hosts with something queued."""
        query = "SELECT DISTINCT host FROM reach INDEXED BY reach_queue WHERE territory = ? AND rank IS NOT NULL"
        return [host for (host,) in self.db.execute(query, (self.id,))]

    def head(self, host: str, count: int) -> list[int]:
        query = "SELECT id FROM reach WHERE territory = ? AND host = ? AND rank IS NOT NULL ORDER BY rank LIMIT ?"
        return [key for (key,) in self.db.execute(query, (self.id, host, count))]

    def is_exhausted(self) -> bool:
        """Whether nothing is queued but second chances, which must not keep a crawl from ending."""
        query = "SELECT 1 FROM reach INDEXED BY reach_queue WHERE territory = ? AND rank < ? LIMIT 1"
        return self.db.execute(query, (self.id, LAST)).fetchone() is None

    def conclusive_run(self) -> int:
        """The run since which every URL that this round has reached has given a conclusive answer."""
        query = "SELECT coalesce(min(settled), ?) FROM reach JOIN urls USING (id) WHERE territory = ? AND reached = ?"
        return self.db.execute(query, (self.start_run, self.id, self.round)).fetchone()[0] or 0

    def begin(self, run: int, seeds: Iterable[str]) -> None:
        """Start a crawl from these seeds, or go on with the unfinished one and give its failures another chance."""
        if self.start_run is None:
            self.restart()
            self.set_start_run(run)
        self.queued += self.db.execute(
            "UPDATE reach SET rank = ? WHERE territory = ? AND reached = ? AND rank IS NULL AND EXISTS "
            "(SELECT 1 FROM urls WHERE id = reach.id AND state = 'failed' AND settled < ?)",
            (LAST, self.id, self.round, self.start_run),
        ).rowcount
        self._inject(seeds)

    def set_start_run(self, run: int | None) -> None:
        self.start_run = run
        self.db.execute("UPDATE territories SET since = ? WHERE id = ?", (run, self.id))

    def restart(self) -> None:
        """Start a round in which nothing has been met."""
        self.round, self.queued, self._seen, self._scope = self.round + 1, 0, {}, Scope(self.options)
        self.db.execute("UPDATE territories SET round = ? WHERE id = ?", (self.round, self.id))
        self.db.execute("UPDATE reach SET rank = NULL WHERE territory = ? AND rank IS NOT NULL", (self.id,))

    def replay(self, seeds: Iterable[str]) -> None:
        """Walk from these seeds over what the store holds, with no network."""
        ranker, self._ranker = self._ranker, Ranker("bfs")
        self._inject(seeds)
        while hosts := self.hosts():
            for key in (key for host in hosts for key in self.head(host, 1000)):
                self.follow(key)
        self._ranker = ranker

    def _inject(self, seeds: Iterable[str]) -> None:
        outlinks = dict.fromkeys(seeds, LINK)
        for url in outlinks:
            self._extend_scope(url)
            for record in redirects(self.db, url)[:MAX_HOPS]:
                if record.redirect:
                    self._extend_scope(record.redirect, record.url)
        self.schedule(outlinks, 0)

    def _extend_scope(self, url: str, source: str | None = None) -> bool:
        self.origins.discard(origin_of(source or url))
        self.origins.add(origin_of(url))
        return self._scope.add(url, source)

    def follow(self, key: int) -> None:
        """Take a URL off the queue, and admit what it leads to."""
        record = read_record(self.db, key)
        assert record is not None
        depth, hops = self.db.execute(
            "SELECT depth, hops FROM reach WHERE territory = ? AND id = ?", (self.id, key)
        ).fetchone()
        self.db.execute("UPDATE reach SET rank = NULL WHERE territory = ? AND id = ?", (self.id, key))
        self.queued -= 1
        is_seed = depth == 0 and not record.sitemap
        if record.redirect:
            if is_seed and hops < MAX_HOPS and self._extend_scope(record.redirect, record.url):
                self._reschedule_out_of_scope()
            self.schedule({record.redirect: LINK}, depth, record, hops + 1, record.sitemap)
            if record.content == "redirect":  # by a meta refresh, beside which there may be links
                self.schedule(read_outlinks(self.db, key), depth + 1, record)
            return
        if is_seed and self.options.depth > 0 and (robots := read_robots(self.db, origin_of(record.url))):
            self.schedule(dict.fromkeys(robots.sitemaps(), LINK), 0, record, sitemap=True)
        # When a seed has gone, the pages behind it are left to answer for themselves.
        if record.state in ("robots", "unsupported") or (record.state == "gone" and not is_seed):
            return
        if record.content == "index":
            self.schedule(read_outlinks(self.db, key), depth, record, hops + 1, sitemap=True)
        else:
            self.schedule(read_outlinks(self.db, key), depth + 1, record)

    def _reschedule_out_of_scope(self) -> None:
        """The scope has grown, so links that were outside it may be inside now."""
        self._seen.clear()
        query = "SELECT url, depth FROM reach JOIN urls USING (id) WHERE territory = ? AND round = ? AND cut = 'scope'"
        for url, depth in self.db.execute(query, (self.id, self.round)).fetchall():
            if self._scope.cut(url, host_of(url)) != "scope":
                self.schedule({url: LINK}, depth)

    def schedule(
        self, outlinks: Outlinks, depth: int, source: UrlRecord | None = None, hops: int = 0, sitemap: bool = False
    ) -> None:
        """Queue the URLs that this round has not met by so short a path, and record why any is left out."""
        if len(self._seen) > _MAX_SEEN:
            self._seen.clear()
        seen = {} if sitemap else self._seen
        links: list[_Link] = []
        cuts: list[tuple[_Link, str]] = []
        unfetched: list[str] = []
        for url, weight in outlinks.items():
            if url in seen and seen[url] <= depth:
                continue
            key = url_id(url, sitemap)
            checked, reached, known, rank = self.db.execute(
                "SELECT checked, reached, depth, rank FROM urls "
                "LEFT JOIN reach ON territory = ? AND reach.id = urls.id WHERE urls.id = ?",
                (self.id, key),
            ).fetchone() or (None, None, None, None)
            link = _Link(url, key, host_of(url), weight, rank, known if reached == self.round else None)
            if link.depth is None:
                if cut := self._cut(link, depth, hops, sitemap):
                    cuts.append((link, cut))
                    if cut not in ("nofollow", "redirects"):  # which are about this link, and not its URL
                        seen[url] = depth
                    continue
                if checked is None:
                    unfetched.append(url)
            elif weight == NOFOLLOW:
                continue
            elif link.depth <= depth and (rank is None or rank > 0):  # more inlinks would not move it
                seen[url] = link.depth
                continue
            links.append(link)
        if unfetched and source and source.template_hash is not None and not hops and not sitemap:
            over_budget = traps.over_budget(self.db, source, unfetched, self._budget)
            cuts += [(link, over_budget[link.url]) for link in links if link.url in over_budget]
            links = [link for link in links if link.url not in over_budget]
        met = [link for link in (*links, *(link for link, _ in cuts)) if link.depth is None]
        self.db.executemany(
            "INSERT OR IGNORE INTO urls (id, url, host, sitemap) VALUES (?, ?, ?, ?)",
            [(link.id, link.url, link.host, sitemap) for link in met],
        )
        way = (self.id, self.round, depth, hops, source.id if source else None)
        self.db.executemany(_CUT, [(*way, link.id, link.host, cut) for link, cut in cuts])
        self._queue(links, depth, way, deferred=sitemap and self._ranker.order == "dfs")

    def _cut(self, link: _Link, depth: int, hops: int, sitemap: bool) -> str | None:
        if link.host in self._blocked:
            return "blocked"
        if hops > MAX_HOPS:
            return "redirects"
        if depth == 0 or sitemap:
            return None
        if cut := self._scope.cut(link.url, link.host) or traps.trap_in_url(link.url):
            return cut
        return "nofollow" if link.weight == NOFOLLOW else "depth" if depth > self.options.depth else None

    def _queue(self, links: list[_Link], depth: int, way: tuple[int | None, ...], deferred: bool) -> None:
        ranks = self._ranker.ranks([link.weight for link in links], depth, [link.rank for link in links])
        nearer, moved = [], []
        for link, rank in zip(links, ranks, strict=True):
            visited = link.depth is not None and (link.rank is None or (link.rank > 0 and rank < 0))
            if deferred or visited:
                rank = self._ranker.deferred(depth)
            if link.depth is None or depth < link.depth:
                nearer.append((*way, link.id, link.host, rank))
            else:
                moved.append((rank, self.id, link.id))
            if link.rank is None:
                self.queued += 1
                self.on_queue(link.host, self)
        self.db.executemany(_SCHEDULE, nearer)
        self.db.executemany("UPDATE reach SET rank = ? WHERE territory = ? AND id = ?", moved)


_SCHEDULE = """INSERT INTO reach (territory, round, depth, hops, source, id, host, rank, reached)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?2) ON CONFLICT (territory, id) DO UPDATE
    SET round = ?2, reached = ?2, depth = ?3, hops = ?4, source = ?5, rank = ?8, cut = NULL, missed = NULL"""
_CUT = """INSERT INTO reach (territory, round, depth, hops, source, id, host, cut, reached)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 0) ON CONFLICT (territory, id) DO UPDATE
    SET round = ?2, depth = ?3, hops = ?4, source = ?5, cut = ?8 WHERE round < ?2 OR depth > ?3"""
