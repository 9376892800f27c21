"""What the readers of archives yield."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import orjson

from indexer.store.page import Link, Page, PageRecord, Raw
from searchbot.config.content import Extraction

MAX_RECORD = 64 << 20
TOO_LARGE = f"it is larger than {MAX_RECORD >> 20} MiB"
GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)


@dataclass(frozen=True, slots=True)
class Redirect:
    url: str
    target: str


@dataclass(frozen=True, slots=True)
class Skipped:
    """A valid record that is not a page to search."""

    reason: str


@dataclass(frozen=True, slots=True)
class BadRecord:
    location: str
    reason: str


ArchiveRecord = PageRecord | Redirect | Skipped | BadRecord


@contextmanager
def unzipped(path: Path) -> Iterator[io.BufferedIOBase]:
    """A file's bytes, through gzip if they are compressed, whatever its name says."""
    with path.open("rb", buffering=1 << 20) as file:
        assert isinstance(file, io.BufferedReader)
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file


def from_raw(location: str, entry: PageRecord, config: Extraction) -> PageRecord | Skipped | BadRecord:
    """Parse an entry's raw form as the crawl would. Of its page, only the URL and the category are used."""
    from searchbot.content.errors import UnreadableError, UnsupportedTypeError, log_bug
    from searchbot.content.parser import parse_page

    assert entry.raw
    try:
        parsed = parse_page(entry.page.url, entry.raw, config)
    except UnsupportedTypeError:
        return Skipped("not HTML, text or PDF")
    except UnreadableError as error:
        if error.traceback:
            log_bug(entry.page.url, error.traceback)
        return BadRecord(location, str(error))
    if parsed.noindex:
        return Skipped("marked noindex")
    return replace(entry, page=_with_overrides(replace(parsed.page, category=entry.page.category), entry.raw))


def _with_overrides(page: Page, raw: Raw) -> Page:
    if not raw.overrides:
        return page
    overrides = orjson.loads(raw.overrides)
    if "custom_fields" in overrides:
        overrides["custom_fields"] = tuple(map(tuple, overrides["custom_fields"]))
    links = {link.url: link for link in map(Link._make, overrides.pop("links", ()))}
    for link in page.links:
        links.pop(link.url, None)
    return replace(page, **overrides, links=(*page.links, *links.values()))
