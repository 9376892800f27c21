"""Reports as text for a terminal."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from searchbot.reports.fate import Fate
from searchbot.reports.status import Status

_HOSTS = 20


def status_lines(status: Status) -> Iterator[str]:
    yield f"Pages    {status.pages:,} stored, {status.duplicates:,} of them duplicates; {status.removed:,} removed"
    yield f"URLs     {status.queued:,} queued, {status.failed:,} failed"
    if status.last_index:
        size = f"{status.segments} segment{'s' * (status.segments != 1)}, {status.index_bytes / 2**20:.1f} MB"
        freshness = f"{status.unindexed:,} changes behind" if status.unindexed else "up to date"
        yield f"Index    {status.indexed:,} pages in {size}; {freshness}; last run {_moment(status.last_index)}"
    else:
        yield "Index    none"
    hosts = [
        (
            *(host.host or "(no host)", host.pages, host.duplicates, host.queued, host.failed),
            ", ".join(f"{count:,} {state}" for state, count in host.states.items() if state not in ("page", "failed")),
        )
        for host in status.hosts[:_HOSTS]
    ]
    yield from _table(("Host", "Pages", "Duplicates", "Queued", "Failed", "Other"), hosts)
    if len(status.hosts) > _HOSTS:
        yield f"and {len(status.hosts) - _HOSTS:,} more, which --json lists"
    runs = [
        (_moment(run.started), run.outcome, round(run.updated - run.started), run.fetched, run.stored, run.retired)
        for run in status.runs[:5]
    ]
    yield from _table(("Crawl", "Outcome", "Seconds", "Visited", "Changed", "Removed"), runs)
    yield from status.runs[0].errors[:5] if status.runs else ()
    yield from _table(("Error", "URLs", "Example"), [(one.reason, one.count, one.example) for one in status.errors])
    yield from _table(("Not followed", "URLs", "Example"), [(cut.detail, cut.count, cut.example) for cut in status.cut])
    yield from ("", *status.advice) if status.advice else ()


def fate_lines(fate: Fate) -> Iterator[str]:
    yield from (fate.url, fate.explanation)
    for name, value in asdict(fate).items():
        if name not in ("url", "explanation", "searchable", "removed") and (value or (name == "depth" and value == 0)):
            yield f"  {name.replace('_', ' '):<13}{_moment(value) if isinstance(value, float) else value}"


def _moment(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(when))


def _table(heads: Sequence[str], rows: Sequence[Sequence[str | int]]) -> Iterator[str]:
    if not rows:
        return
    cells = [heads, *([f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows)]
    formats = [
        f"{'>' if isinstance(first, int) else '<'}{max(map(len, column))}"
        for first, column in zip(rows[0], zip(*cells, strict=True), strict=True)
    ]
    yield ""
    for row in cells:
        yield "  ".join(map(format, row, formats)).rstrip()
