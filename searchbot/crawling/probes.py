"""Requests whose only purpose is to see how a site behaves."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from indexer.store.page import Page
from searchbot.frontier.crawldb import FetchResult
from searchbot.frontier.dispatch import Visit


class Probe(NamedTuple):
    url: str  # where it ended
    result: FetchResult
    page: Page | None  # None if it is marked noindex
    redirected: bool


Prober = Callable[[Visit, str], Awaitable[Probe | None]]
"""Fetches and parses a URL in the course of a visit, and records nothing. None if no page comes of it."""
