"""From a response to a page. The crawl, `import` and `reprocess` all parse pages here."""

import re
from dataclasses import dataclass, replace

from w3lib.encoding import html_to_unicode, http_content_type_encoding

from indexer.plaintext import decode_plain
from indexer.store.page import Page, Raw
from searchbot.config.content import Extraction
from searchbot.content import links
from searchbot.content.characters import one_line, preformatted, unwrapped
from searchbot.content.errors import UnsupportedTypeError, as_unreadable_error
from searchbot.content.files import Contents, Part, page_of
from searchbot.content.html_page import parse_html
from searchbot.content.markup import parse

_FILETYPES = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/plain": "txt",
    "text/markdown": "txt",
    "application/pdf": "pdf",
    "application/x-pdf": "pdf",
}
_UNTYPED = ("", "application/octet-stream", "binary/octet-stream", "application/unknown", "unknown/unknown", "*/*")
_STUB = 500  # characters: a page that says more than this before it refreshes is a page in its own right
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body|title|meta|div|h1|p|a|!--)[\s>]", re.I)


@dataclass(frozen=True, slots=True)
class ParseResult:
    page: Page
    noindex: bool = False
    nofollow: bool = False
    refresh: str | None = None  # where a meta refresh leads
    moved: bool = False  # whether the page is no more than that redirect


def filetype_of(content_type: str, body: bytes) -> str | None:
    """`html`, `txt` or `pdf`; None for a type that is not indexed."""
    media = content_type.partition(";")[0].partition(",")[0].strip().lower()
    if body.startswith(b"%PDF-"):
        return "pdf"
    if media in _UNTYPED:
        return "html" if _MARKUP.match(body) else None
    return _FILETYPES.get(media)


@as_unreadable_error()
def parse_page(url: str, raw: Raw, config: Extraction) -> ParseResult:
    """Raises UnreadableError with the reason when this page, alone, cannot be parsed."""
    content_type = _content_type(raw)
    filetype = filetype_of(content_type, raw.body)
    if filetype is None:
        raise UnsupportedTypeError(f"its type, {one_line(content_type)[:100] or 'unknown'}, is not HTML, text or PDF")
    encoding, html = html_to_unicode(content_type, raw.body, url=url) if filetype == "html" else ("utf-8", "")
    document = parse(html)
    base = links.base_of(document, url, encoding)
    directives = links.robot_directives(document, raw)
    page = parse_html(url, document, raw, config) if filetype == "html" else _PARSERS[filetype](url, raw, config)
    nofollow = "nofollow" in directives
    page = replace(
        page,
        links=links.links_of(document, base, encoding, not nofollow),
        canonical=links.declared_canonical(document, raw, url, base, encoding),
    )
    refresh, soon = links.refresh_target(document, raw, base, encoding)
    refresh = None if refresh == url else refresh
    moved = bool(refresh) and soon and len(page.text) < _STUB
    return ParseResult(page, "noindex" in directives, nofollow, refresh, moved)


def _content_type(raw: Raw) -> str:
    return next(reversed(raw.header("content-type")), "")


def _parse_text(url: str, raw: Raw, config: Extraction) -> Page:
    content_type = _content_type(raw)
    declared = http_content_type_encoding(content_type)
    text = html_to_unicode(content_type, raw.body)[1] if declared else decode_plain(raw.body)
    if "\0" in text[:1024]:
        raise UnsupportedTypeError("it is labelled as text, but is binary")
    return page_of(url, raw, "txt", Contents([Part(unwrapped(preformatted(text)))]), config)


def _parse_pdf(url: str, raw: Raw, config: Extraction) -> Page:
    from searchbot.content.pdf import read_pdf

    return page_of(url, raw, "pdf", read_pdf(raw.body), config)


_PARSERS = {"txt": _parse_text, "pdf": _parse_pdf}
