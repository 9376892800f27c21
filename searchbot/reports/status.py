"""The state of a data folder as a whole. The field names are the keys of `searchbot status --json`."""

import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from indexer.analysis.urls import host_of
from indexer.config import Words
from indexer.errors import DamagedIndexError
from indexer.index.summary import IndexSummary, summarize
from indexer.store.analysis import analyzer_is_current
from indexer.store.database import FILE_NAME, connect
from indexer.store.store import PageStore
from searchbot.frontier.retirement import HeldRemoval, held_removals
from searchbot.frontier.runs import GOOD, killed_run
from searchbot.reports.phrases import phrase

_SHOWN = 10


@dataclass(frozen=True)
class HostCounts:
    host: str
    pages: int
    duplicates: int
    queued: int
    failed: int
    states: dict[str, int]  # of its URLs, by what their last fetch gave


@dataclass(frozen=True)
class Cause:
    """Why some URLs failed, or were left out."""

    reason: str
    count: int
    example: str
    detail: str = ""


@dataclass(frozen=True)
class RunRecord:
    id: int
    started: float
    updated: float
    outcome: str
    fetched: int
    stored: int
    unchanged: int
    failed: int
    retired: int
    errors: list[str]


@dataclass(frozen=True)
class Sample:
    """How far the last run had come."""

    time: float
    fetched: int
    queued: int


@dataclass(frozen=True)
class Status:
    """Times are Unix times."""

    pages: int  # stored and not removed, duplicates included
    duplicates: int
    removed: int
    queued: int
    failed: int
    indexed: int
    segments: int
    index_bytes: int
    unindexed: int  # pages that have changed since the index's commit
    last_crawl: float | None  # when the last good one ended
    last_index: float | None
    seeds: int
    states: dict[str, int]
    hosts: list[HostCounts]  # the largest first
    errors: list[Cause]  # the commonest first
    cut: list[Cause]
    held: list[HeldRemoval]
    runs: list[RunRecord]  # the latest first
    progress: list[Sample]
    advice: list[str]


def read_status(folder: Path, words: Words) -> Status:
    """One consistent view, which blocks no writer. An index that was copied without its store has a status too."""
    advice = []
    try:
        index = summarize(folder)
    except DamagedIndexError as error:
        index, advice = None, [str(error)]
    if index and not (folder / FILE_NAME).exists():
        size = (index.pages, index.segments, index.index_bytes)
        return Status(index.pages, 0, 0, 0, 0, *size, 0, None, index.checked, 0, {}, [], [], [], [], [], [], [])
    with closing(connect(folder)) as db:
        killed = killed_run(db)
        db.execute("BEGIN")
        return _read(db, index, words, advice, killed)


def _read(
    db: sqlite3.Connection, index: IndexSummary | None, words: Words, advice: list[str], killed: int | None
) -> Status:
    def value(query: str, *parameters: object) -> int:
        return db.execute(query, parameters).fetchone()[0] or 0

    hosts, runs, held = _hosts(db), _runs(db, killed), held_removals(db)
    unindexed = value("SELECT count(*) FROM pages WHERE change > ?", index.change if index else 0)
    if not analyzer_is_current(PageStore(db), words):
        advice.append(phrase("messages", "reprocess"))
    elif unindexed and not advice:
        advice.append(phrase("messages", "behind"))
    states: Counter[str] = Counter()
    for host in hosts:
        states.update(host.states)
    samples = "SELECT time, fetched, queued FROM progress WHERE run = (SELECT max(id) FROM runs) ORDER BY rowid"
    return Status(
        pages=sum(host.pages for host in hosts),
        duplicates=sum(host.duplicates for host in hosts),
        removed=value("SELECT count(*) FROM pages WHERE removed") if PageStore(db).has_removals() else 0,
        queued=sum(host.queued for host in hosts),
        failed=states["failed"],
        indexed=index.pages if index else 0,
        segments=index.segments if index else 0,
        index_bytes=index.index_bytes if index else 0,
        unindexed=unindexed,
        last_crawl=value(f"SELECT max(updated) FROM runs WHERE outcome IN {GOOD}") or None,
        last_index=index.checked if index else None,
        seeds=value("SELECT count(*) FROM seeds"),
        states=dict(states.most_common()),
        hosts=hosts,
        errors=[Cause(*row) for row in db.execute(_ERRORS)],
        cut=[Cause(reason, count, example, phrase("cuts", reason)) for reason, count, example in db.execute(_CUTS)],
        held=held,
        runs=runs,
        progress=[Sample(*row) for row in db.execute(samples)],
        advice=[*map(str, held), *advice],
    )


_ERRORS = f"""SELECT reason, count(*), min(url) FROM urls WHERE state IN ('failed', 'gone', 'refused')
    GROUP BY reason ORDER BY 2 DESC, 1 LIMIT {_SHOWN}"""
_CUTS = """SELECT cut, count(DISTINCT id), min(url) FROM reach JOIN urls USING (id) WHERE cut IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM reach other WHERE other.id = reach.id AND other.cut IS NULL AND other.reached)
    GROUP BY cut ORDER BY 2 DESC, 1"""


def _hosts(db: sqlite3.Connection) -> list[HostCounts]:
    pages: Counter[str] = Counter()
    duplicates: Counter[str] = Counter()
    for url, copy in db.execute("SELECT url, behind IS NOT NULL FROM pages WHERE state = 'live' AND NOT removed"):
        host = host_of(url)
        pages[host] += 1
        duplicates[host] += copy
    states: dict[str, dict[str, int]] = defaultdict(dict)
    for host, state, count in db.execute("SELECT host, state, count(*) FROM urls WHERE state != 'new' GROUP BY 1, 2"):
        states[host][state] = count
    queue = "SELECT host, count(DISTINCT id) FROM reach INDEXED BY reach_queue WHERE rank IS NOT NULL GROUP BY host"
    queued = Counter(dict(db.execute(queue)))
    return [
        HostCounts(host, pages[host], duplicates[host], queued[host], states[host].get("failed", 0), states[host])
        for host in sorted({*pages, *states, *queued}, key=lambda host: (-pages[host], host))
    ]


def _runs(db: sqlite3.Connection, killed: int | None) -> list[RunRecord]:
    rows = db.execute(
        "SELECT id, started, updated, iif(outcome = 'running' AND id IS ?, 'interrupted', outcome), "
        f"fetched, stored, unchanged, failed, retired, errors FROM runs ORDER BY id DESC LIMIT {_SHOWN}",
        (killed,),
    )
    return [RunRecord(*row[:-1], errors=row[-1].splitlines()) for row in rows]  # type: ignore[misc]


def staleness(status: Status, hours: float) -> list[str]:
    """A sentence for each of crawling and indexing that has not gone well within so many hours."""
    lasts = {"crawl": status.last_crawl} if status.seeds else {}  # a folder of imported pages is never crawled
    faults = []
    for command, last in (lasts | {"index": status.last_index}).items():
        if last is None:
            faults.append(f"There has been no good {command} run. Run `searchbot {command}` and read what it says.")
        elif (age := (time.time() - last) / 3600) > hours:
            faults.append(f"The last good {command} run was {age:.1f} hours ago. Check the job that runs it.")
    return faults
