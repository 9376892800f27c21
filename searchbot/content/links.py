"""Where a page points, and what it tells robots."""

import re
from collections.abc import Iterable

from indexer.analysis.canonical import canonical
from indexer.store.page import Link, Raw
from searchbot.content.markup import Document, Element

MAX_ANCHOR_TEXT = 200
ROBOT_NAME = "searchbot"

_NOFOLLOW = re.compile(r"\b(?:nofollow|ugc|sponsored)\b", re.IGNORECASE)
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""", re.IGNORECASE | re.DOTALL)
_SOON = re.compile(r"\s*0*(?:10|\d?)(?!\d)")  # seconds
_LINK_HEADER = re.compile(r"""<([^<>]*)>[^,<]*\brel="?canonical\b""", re.IGNORECASE)
# Directives that take a value. Anything else before a colon is the name of a robot.
_VALUED = frozenset(["unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"])


def base_of(document: Document, url: str, encoding: str) -> str:
    for element in document.declarations:
        if element.tag == "base" and "href" in element.attributes:
            return canonical(element.attributes["href"], url, encoding) or url
    return url


def links_of(document: Document, base: str, encoding: str, follow: bool) -> tuple[Link, ...]:
    """Each distinct link, in the page's order."""
    links: dict[Link, None] = {}
    resolved: dict[str, str | None] = {}
    for anchor in document.anchors:
        reference = anchor.attributes.get("src" if anchor.tag.endswith("frame") else "href")
        if reference is None:
            continue
        reference = reference.partition("#")[0]
        if not reference:  # a place on this page
            continue
        if reference not in resolved:
            resolved[reference] = canonical(reference, base, encoding)
        if target := resolved[reference]:
            followed = follow and not ("rel" in anchor.attributes and _NOFOLLOW.search(anchor.attributes["rel"]))
            links[Link(target, anchor.text[:MAX_ANCHOR_TEXT], followed)] = None
    return tuple(links)


def declared_canonical(document: Document, raw: Raw, url: str, base: str, encoding: str) -> str | None:
    for element in document.declarations:
        if element.tag == "link" and "canonical" in element.attributes.get("rel", "").lower().split():
            return canonical(element.attributes["href"], base, encoding) if element.attributes.get("href") else None
    found = _LINK_HEADER.search(",".join(raw.header("link")))
    return canonical(found[1], url) if found else None  # a header knows nothing of the page's <base>


def refresh_target(document: Document, raw: Raw, base: str, encoding: str) -> tuple[str | None, bool]:
    """Where a refresh leads, and whether it is a redirect: a long delay is more likely a session's time-out."""
    refreshes = [
        (meta.noscript, meta.attributes.get("content", "")) for meta in _metas(document, "http-equiv", ["refresh"])
    ]
    refreshes += [(False, value) for value in raw.header("refresh")]
    for noscript, value in sorted(refreshes, key=lambda refresh: refresh[0]):
        found = _REFRESH.match(value)
        if found and (reference := "".join(found.groups("")).strip()):
            return canonical(reference, base, encoding), not noscript and bool(_SOON.match(value))
    return None, False


def robot_directives(document: Document, raw: Raw) -> set[str]:
    """The words of meta robots and X-Robots-Tag that are meant for all robots, or for this one."""
    directives: set[str] = set()
    metas = [meta.attributes.get("content", "") for meta in _metas(document, "name", ["robots", ROBOT_NAME])]
    for value in (*metas, *raw.header("x-robots-tag")):
        robot = ROBOT_NAME
        for part in value.lower().split(","):
            name, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and name not in _VALUED and " " not in name:
                robot, part = name, rest
            if robot in (ROBOT_NAME, "*") and ":" not in part:
                directives.update(part.replace(";", " ").split())
    return directives | {"noindex", "nofollow"} if "none" in directives else directives


def _metas(document: Document, key: str, names: list[str]) -> Iterable[Element]:
    for element in document.declarations:
        if element.tag == "meta" and element.attributes.get(key, "").strip().lower() in names:
            yield element
