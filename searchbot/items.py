"""A page on its way through the pipelines."""

from dataclasses import dataclass, field

from indexer.store.page import Fingerprint, Page, Raw
from searchbot.frontier.dispatch import Visit
from searchbot.frontier.history import Answer, Version


@dataclass(frozen=True, slots=True)
class Fetched:
    """What the spider yields: a body that is new or has changed."""

    visit: Visit
    raw: Raw = field(repr=False)
    version: Version


@dataclass(frozen=True, slots=True)
class Extracted:
    visit: Visit
    raw: Raw = field(repr=False)
    answer: Answer
    page: Page
    fingerprint: Fingerprint | None = None


@dataclass(frozen=True, slots=True)
class Stored:
    """What leaves the last pipeline, and what `scrapy crawl web -O FILE` writes."""

    url: str
    title: str
    text: str
    summary: str
    date: str | None
    language: str
    category: str | None
    links: list[str]
