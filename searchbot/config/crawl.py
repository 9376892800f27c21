"""The [crawl] section."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Crawl:
    pass
