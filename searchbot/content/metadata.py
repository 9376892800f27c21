"""A page's meta tags and summary."""

import re

from searchbot.content.characters import one_line
from searchbot.content.markup import Document

MAX_TITLE = 300
MAX_DESCRIPTION = 500
_OPENING = 200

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
