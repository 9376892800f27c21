"""Writing the query log on a thread of its own, so that a slow or full disk never holds up or fails a search."""

import logging
import threading
from contextlib import suppress
from queue import Empty, Full, Queue

from indexer import SearchbotError
from searchbot.reports.query_log import Event, QueryLog

_MOST_WAITING = 10_000
_PAUSE = 0.1  # seconds between two transactions
_EXPIRY_INTERVAL = 3600.0

_log = logging.getLogger(__name__)


class Recorder:
    """When it is not `on`, it still expires what was logged before."""

    def __init__(self, log: QueryLog, on: bool) -> None:
        self._log, self._on, self._fault = log, on, ""
        self._events: Queue[Event | None] = Queue(_MOST_WAITING)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def record(self, event: Event) -> None:
        if self._on:
            self._put(event)

    def close(self) -> None:
        self._closing.set()
        self._put(None)
        self._thread.join()

    def _put(self, event: Event | None) -> None:
        with suppress(Full):
            self._events.put_nowait(event)

    def _work(self) -> None:
        self._write([])
        while not (self._closing.wait(_PAUSE) and self._events.empty()):
            events = []
            with suppress(Empty):
                events.append(self._events.get(timeout=_EXPIRY_INTERVAL))
            events += [self._events.get() for _ in range(self._events.qsize())]
            self._write(list(filter(None, events)))

    def _write(self, events: list[Event]) -> None:
        try:
            if events or self._log.path.exists():
                self._log.add(events)
                self._fault = ""
        except (SearchbotError, OSError) as error:
            if str(error) != self._fault:
                _log.error("Searches go on, but are not logged. %s", error)
            self._fault = str(error)
