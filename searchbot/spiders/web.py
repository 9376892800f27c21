"""The spider. The frontier says what to fetch; this says what each response means."""

import time
from collections.abc import AsyncIterator
from hashlib import sha1
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from indexer.analysis.canonical import canonical
from indexer.errors import UsageError
from indexer.store.page import Raw
from searchbot.crawling.errors import FetchError, HostDownError, HostPausedError, StoppedError, TooLargeError
from searchbot.crawling.redirects import location_of
from searchbot.crawling.run import Run
from searchbot.frontier import sitemaps
from searchbot.frontier.crawldb import FetchResult, Version
from searchbot.frontier.dispatch import Visit
from searchbot.items import FetchedItem
from searchbot.middlewares.retry import is_transient

_MAX_SELF_REDIRECTS = 3
_PARSED_HEADERS = ("content-type", "content-language", "x-robots-tag", "link", "refresh")
# Headers that are not stored: secrets, and those that describe the body on the wire.
_DROPPED = frozenset(
    ["set-cookie", "authorization", "authentication-info", "content-encoding", "transfer-encoding", "content-length"]
)


class WebSpider(Spider):
    name = "web"
    run: Run

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        if "run" not in kwargs:
            raise UsageError("The spider `web` is started by `scrapy crawl web` or by `searchbot crawl`.")
        spider = super().from_crawler(crawler, *args, **kwargs)
        config = spider.run.config.crawl
        configured = {"USER_AGENT": config.user_agent, "DOWNLOAD_TIMEOUT": config.timeout}
        configured |= {"DOWNLOAD_MAXSIZE": int(config.max_page_mb * 2**20), "RETRY_TIMES": config.retries}
        crawler.settings.setdict(configured, priority="spider")
        for signal in (signals.spider_error, signals.item_error):  # Scrapy would log these, and exit 0
            crawler.signals.connect(spider.abort, signal)
        return spider

    def abort(self, failure: Failure) -> None:
        assert failure.value
        self.run.fail(failure.value)

    async def start(self) -> AsyncIterator[Request]:
        try:
            async for visit in self.run.visits(self.settings.getint("CONCURRENT_REQUESTS") or 1024):
                yield self._request(visit, visit.record.url)
        except Exception as error:  # Scrapy would only log it
            self.run.fail(error)

    def _request(self, visit: Visit, url: str, self_redirects: int = 0) -> Request:
        meta = {
            "visit": visit,
            "options": visit.group.options,
            "start_run": visit.start_run,
            "self_redirects": self_redirects,
        }
        meta |= {"verbatim_url": True, "download_slot": visit.record.host}
        meta |= {"download_maxsize": sitemaps.MAX_BYTES} if visit.record.sitemap else {"pages_only": True}
        return Request(url, self.parse, errback=self.on_error, meta=meta, dont_filter=True)

    def parse(self, response: Response) -> FetchedItem | Request | None:
        visit: Visit = response.meta["visit"]
        record, status = visit.record, response.status
        if status in (200, 203) and response.body:
            raw = _raw_of(response)
            version = _version_of(raw, rendered="rendered" in response.flags)
            if version.digest != record.digest or not self.run.has_last_body(visit):
                return FetchedItem(visit, raw, version)
            result = FetchResult(record.content or "page", status=status, version=version)
        elif status == 304 and response.meta.get("conditional"):
            result = FetchResult(record.content or "page", status=status)
        elif location := location_of(response):
            if (target := canonical(location)) != record.url:
                result = FetchResult("redirect", status=status, redirect=target)
            elif (self_redirects := response.meta["self_redirects"]) < _MAX_SELF_REDIRECTS:
                return self._request(visit, location, self_redirects + 1)  # the site insists on a session id, say
            else:
                result = FetchResult("failed", "it redirects to itself", status)
        else:
            result = _failure_of(response)
        self.run.record_result(visit, result)
        return None

    def on_error(self, failure: Failure) -> FetchedItem | None:
        visit: Visit = failure.request.meta["visit"]  # type: ignore[attr-defined]
        try:
            match error := failure.value:
                case StoppedError():
                    self.run.release(visit)
                case HostDownError() | HostPausedError():
                    self.run.postpone(visit, error.result, down=isinstance(error, HostDownError))
                case TooLargeError() if error.start.status == 200:  # a file is still found by its name
                    raw = _raw_of(error.start)
                    return FetchedItem(visit, raw, _version_of(raw, rendered=False), error.result)
                case FetchError():
                    self.run.record_result(visit, error.result)
                case _:
                    self.abort(failure)
        except Exception as fault:
            self.run.fail(fault)
        return None


def _failure_of(response: Response) -> FetchResult:
    status = response.status
    if status in (404, 410):
        return FetchResult("gone", f"it answered HTTP {status}", status)
    if status in (200, 203):
        return FetchResult("failed", "its body is empty", status)
    if 300 <= status < 400 and "Location" in response.headers:
        return FetchResult("failed", "it redirects to no valid http or https URL", status)
    return FetchResult("failed", f"it answered HTTP {status}", status, transient=is_transient(status))


def _raw_of(response: Response) -> Raw:
    headers = [
        (name.decode("latin-1"), _header_text(value)) for name, values in response.headers.items() for value in values
    ]
    kept = tuple([(name, value) for name, value in headers if name.lower() not in _DROPPED])
    return Raw(response.body, kept, time.time(), response.status)


def _header_text(value: bytes) -> str:
    """Latin-1 loses no byte of a file's name in GBK."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


def _version_of(raw: Raw, rendered: bool) -> Version:
    digest = sha1(repr([raw.header(name) for name in _PARSED_HEADERS]).encode(), usedforsecurity=False)
    digest.update(raw.body)
    etag, modified, date = (
        next((value for value in raw.header(name) if value.isascii() and value.isprintable() and not rendered), None)
        for name in ("etag", "last-modified", "date")
    )
    # A page modified in the second of its fetch could change again and keep the same Last-Modified.
    return Version(int.from_bytes(digest.digest()[:8], signed=True), etag, None if modified == date else modified)
