"""How a run ended, in the words that the operator reads."""

import sqlite3
from collections.abc import Container
from dataclasses import dataclass

from indexer.analysis.urls import host_of
from searchbot.console import Console
from searchbot.frontier.history import redirects
from searchbot.frontier.runs import Ending, Tally
from searchbot.frontier.territory import MAX_HOPS


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    tally: Tally
    queued: int
    errors: tuple[str, ...]  # any one of them fails the run
    notes: tuple[str, ...]

    @property
    def summary(self) -> str:
        tally = self.tally
        counts = {"new or changed": tally.stored, "unchanged": tally.unchanged}
        counts |= {name: count for name, count in (("failed", tally.failed), ("removed", tally.retired)) if count}
        parts = [
            f"Visited {tally.fetched:,} URL{'s' * (tally.fetched != 1)}: "
            f"{', '.join(f'{count:,} {name}' for name, count in counts.items())}."
        ]
        if self.queued:
            parts.append(f"The next crawl goes on with the {self.queued:,} still queued.")
        if tally.stored or tally.retired:
            parts.append("Run `searchbot index` to bring search up to date.")
        return " ".join(parts)

    def report(self, console: Console) -> int:
        """Tell the operator. Returns the exit status."""
        if not self.errors or self.tally.fetched > self.tally.failed:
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
