"""A page's title and summary."""

import re

from searchbot.content.characters import one_line
from searchbot.content.markup import Document

MAX_TITLE = 300
MAX_DESCRIPTION = 500
_OPENING = 200

_SEPARATOR = re.compile(r" [-–—·•»:/~]+ | ?[|｜] ?|(?<=[^\0-\x7f])[-–—_]+|[-–—_]+(?=[\u3400-\u9fff])")
_SENTENCES = re.compile(r".*(?:[.!?](?= )|[。！？])")


def metas_of(document: Document) -> dict[str, str]:
    """The first content of each <meta>, by its lower-case name."""
    metas: dict[str, str] = {}
    for element in document.declarations:
        if element.tag == "meta" and (content := element.attributes.get("content", "").strip()):
            for key in ("name", "property", "itemprop", "http-equiv"):
                if key in element.attributes:
                    metas.setdefault(element.attributes[key].strip().lower()[:100], content[:2000])
    return metas


def title_of(document: Document, metas: dict[str, str]) -> str:
    """The <title>, less the site's name where a heading or the metadata shows which part that is."""
    declared = next((element.text for element in document.declarations if element.tag == "title"), "")
    social = one_line(metas.get("og:title", ""))
    top, second = (
        [line.text for line in document.lines if document.boxes[line.box].tag == tag][:10] for tag in ("h1", "h2")
    )
    title = (one_line(declared) or social or one_line(next(iter(top + second), "")))[:MAX_TITLE]
    site = one_line(metas.get("og:site_name") or metas.get("application-name", "")).casefold()
    named = {text.casefold() for text in (*top, *second, social)} - {site}
    separators = [found for found in _SEPARATOR.finditer(title) if found.start() and found.end() < len(title)]
    for separator in reversed(separators):
        head, tail = title[: separator.start()].strip(), title[separator.end() :].strip()
        # A heading may equally be the site's name, put first; then the page's own is in a heading too.
        if tail.casefold() == site or (
            head.casefold() in named and not (tail in top + second and len(tail) > len(head))
        ):
            return head
    if separators and title[: separators[0].start()].casefold() == site:
        return title[separators[0].end() :]
    return title


def summary_of(text: str, description: str = "") -> str:
    """The page's own description, else its opening sentences."""
    if description and (description := one_line(description)):
        return _shorten(description, MAX_DESCRIPTION)
    return _shorten(one_line(text[: _OPENING + 40].replace("\n", " ")), _OPENING)


def _shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    sentences = _SENTENCES.match(text, 0, limit + 1)
    if sentences and sentences.end() > limit // 5:
        return sentences[0]
    space = text.rfind(" ", limit - 30, limit)
    return text[: space if space > 0 else limit - 1] + "…"
