"""How a run ended, in the words that the operator reads."""

import sqlite3
from collections.abc import Container
from dataclasses import dataclass

from indexer.analysis.urls import host_of
from searchbot.console import Console
from searchbot.frontier.crawldb import redirects
from searchbot.frontier.runs import CrawlStats, RunStatus
from searchbot.frontier.seed_group import MAX_HOPS


@dataclass(frozen=True)
class CrawlResult:
    finish_reason: RunStatus
    stats: CrawlStats
    queued: int
    errors: tuple[str, ...]  # any one of them fails the run
    notes: tuple[str, ...]

    @property
    def summary(self) -> str:
        stats = self.stats
        counts = {"new or changed": stats.stored, "unchanged": stats.unchanged}
        counts |= {name: count for name, count in (("failed", stats.failed), ("removed", stats.retired)) if count}
        parts = [
            f"Visited {stats.fetched:,} URL{'s' * (stats.fetched != 1)}: "
            f"{', '.join(f'{count:,} {name}' for name, count in counts.items())}."
        ]
        if self.queued:
            parts.append(f"The next crawl goes on with the {self.queued:,} still queued.")
        if stats.stored or stats.retired:
            parts.append("Run `searchbot index` to bring search up to date.")
        return " ".join(parts)

    def report(self, console: Console) -> int:
        """Tell the operator. Returns the exit status."""
        if not self.errors or self.stats.fetched > self.stats.failed:
            console.note(self.summary)
        for note in self.notes:
            console.note(note)
        for error in self.errors:
            console.error(error)
        return 1 if self.errors else 0


def seed_error(db: sqlite3.Connection, seed: str, blocked: Container[str]) -> str | None:
    """The sentence for a seed that has been tried, and leads to no page."""
    chain = redirects(db, seed)
    looped = any(record.url == chain[-1].redirect for record in chain)  # else it may go on in another shard
    for hops, record in enumerate(chain):
        if host_of(record.url) in blocked:
            reason = "its host is blocked"
        elif hops > MAX_HOPS or (record is chain[-1] and record.state == "redirect" and looped):
            reason = "its redirects never end"
        elif record.state in ("new", "page", "noindex", "redirect", "unlinked"):
            continue
        else:
            reason = record.reason
        place = f"{seed}, which redirects to {record.url}" if hops else seed
        remedy = "Set crawl.ca_file if it has a private CA" if "certificate" in reason else "Check the URL and the site"
        return f"Could not fetch {place}: {reason}. {remedy}, or drop the seed with `searchbot seeds --forget URL`."
    return None
