"""Sitemaps: lists of URLs, and indexes of such lists, in XML or plain text, gzipped or not."""

import gzip
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import islice

from lxml import etree

from indexer.analysis.canonical import canonical
from searchbot.content.errors import UnreadableError, UnsupportedTypeError
from searchbot.frontier.crawldb import LINK, Outlinks, State

MAX_BYTES = 50 * 1024 * 1024  # the protocol's limit
MAX_URLS = 250_000  # five times the protocol's, which sites overstep


def read_sitemap(url: str, body: bytes) -> tuple[State, Outlinks]:
    """Whether it is a `sitemap` or an `index`, and the URLs that it lists."""
    if body.startswith(b"\x1f\x8b"):
        try:
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise UnreadableError("its gzip data is damaged") from None
        if len(body) > MAX_BYTES:
            raise UnreadableError("it unpacks to more than 50 MB")
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    state: State = "index" if b"sitemapindex" in body[:4096] else "sitemap"
    if body.startswith(b"http"):
        entries = ((line.decode(errors="replace"), "") for line in BytesIO(body))
        listed = list(islice(entries, MAX_URLS + 1))
    elif state == "index" or b"urlset" in body[:4096]:
        listed = list(islice(_entries(body), MAX_URLS + 1))
    else:
        raise UnsupportedTypeError("it is not a sitemap")
    if len(listed) > MAX_URLS:
        raise UnreadableError(f"it lists more than {MAX_URLS:,} URLs")
    return state, {
        lead: _weight(priority) for text, priority in listed if text.strip() and (lead := canonical(text, url))
    }


def _entries(body: bytes) -> Iterator[tuple[str, str]]:
    # Without `recover`, a truncated file fails, and is not taken for a site with fewer pages.
    events = etree.iterparse(BytesIO(body), tag=("{*}url", "{*}sitemap"), resolve_entities=False)
    try:
        for _, entry in events:
            yield entry.findtext("{*}loc") or "", entry.findtext("{*}priority") or ""
            entry.clear()
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"its XML is broken at line {error.lineno}") from None


def _weight(priority: str) -> float:
    try:
        weight = float(priority)
    except ValueError:
        return LINK
    return max(weight, 0.001) if 0 <= weight <= 1 else LINK
