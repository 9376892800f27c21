"""The operator's read-only page."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from indexer import LinkedPage, SearchbotError
from searchbot.config.serve import Serve
from searchbot.frontier.runs import Sample
from searchbot.reports.report import TOP_PAGES, status_report
from searchbot.reports.status import Status
from searchbot.web.proxy import may_see_status
from searchbot.web.rendering import Renderer
from searchbot.web.service import SearchService
from searchbot.web.visitor import visitor_of

_REST = 10  # a reading scans the store, so it is kept for this many times as long as it took


@dataclass(frozen=True)
class Chart:
    """The lines are SVG points in a square of 100, with the top of the scale at y = 0."""

    fetched: str
    queued: str
    top: int
    start: float
    end: float


def chart_of(samples: Sequence[Sample], started: float) -> Chart:
    samples = [Sample(started, 0, 0), *samples]
    end, most = samples[-1].time, max(max(each.fetched, each.queued) for each in samples)
    unit = max(10 ** (len(str(most)) - 1), 2)  # even, so that the middle of the scale is whole
    top = (most // unit + 1) * unit

    def line(count: Callable[[Sample], int]) -> str:
        places = (((each.time - started) / (end - started or 1), 1 - count(each) / top) for each in samples)
        return " ".join(f"{x * 100:.2f},{y * 100:.2f}" for x, y in places)

    return Chart(line(lambda each: each.fetched), line(lambda each: each.queued), top, started, end)


def exact_time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC).astimezone():%Y-%m-%d %H:%M:%S %Z}"


class StatusPage:
    def __init__(self, read: Callable[[], Status], service: SearchService, renderer: Renderer, settings: Serve) -> None:
        self._read = read
        self._service = service
        self._renderer = renderer
        self._settings = settings
        self._reading = asyncio.Lock()
        self._last: Status | None = None
        self._stale_at = 0.0

    async def show(self, request: Request) -> Response:
        if not may_see_status(request, self._settings):
            raise HTTPException(404)
        try:
            status = await self._status()
        except SearchbotError:
            await self._service.check()  # an empty folder has a page of its own
            raise
        except sqlite3.DatabaseError as error:
            raise SearchbotError(f"Cannot read the page store: {error}. Run `searchbot check`.") from error
        top: list[LinkedPage] = []
        with contextlib.suppress(SearchbotError):  # a missing or damaged index is when this page is needed most
            top = await self._service.ask(lambda searcher: searcher.most_linked(TOP_PAGES))
        chart = chart_of(status.progress, status.runs[0].started) if status.progress else None
        report = status_report(status, top, visitor_of(request).language)
        return self._renderer.page(request, "status.html", report=report, chart=chart, exact_time=exact_time)

    async def _status(self) -> Status:
        async with self._reading:
            start = time.monotonic()
            if self._last is None or start >= self._stale_at:
                self._last = await asyncio.to_thread(self._read)
                self._stale_at = start + (time.monotonic() - start) * _REST
            return self._last
