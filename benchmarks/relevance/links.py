"""Where hits' links land, measured in the pages' own HTML."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

import lxml.etree
import lxml.html

from indexer import Hit

SCREEN = 2000  # bytes of text: 22 lines of 90 letters, or 670 Chinese characters


@lru_cache(maxsize=64)
def _read(path: Path) -> tuple[bytes, dict[str, int], dict[int, int]]:
    """A page's text; the offset in it of each id and anchor; and for an offset, the end of all that opens there."""
    text, offsets, ends, starts = bytearray(), {"": 0}, {}, []
    root = lxml.html.document_fromstring(path.read_bytes(), lxml.html.HTMLParser(encoding="utf-8"))
    for event, element in lxml.etree.iterwalk(root if root.body is None else root.body, events=("start", "end")):
        if event == "start":
            for name in filter(None, (element.get("id"), element.get("name") if element.tag == "a" else None)):
                offsets.setdefault(name, len(text))
            starts.append(len(text))
        else:
            ends[starts.pop()] = len(text)
        piece = element.tail if event == "end" else None if element.tag in ("script", "style") else element.text
        spaced = " ".join(f"x{piece or ''}x".split())[1:-1].encode()
        text += spaced.lstrip() if text.endswith(b" ") else spaced
    return bytes(text), offsets, ends


def _offset(path: Path, fragment: str) -> int | None:
    text, offsets, _ = _read(path)
    if not fragment.startswith(":~:text="):
        return offsets.get(fragment, offsets.get(unquote(fragment)))
    parts = [unquote(part.strip("-")) for part in fragment.removeprefix(":~:text=").split(",")]
    start = 0
    for part in parts:  # loosely, since context may lie in other blocks
        if (start := text.find(part.encode(), start)) < 0:
            return None
    return start


def count_links(site: Path, hits: Iterable[tuple[str, Hit]], answers: Iterable[str]) -> Counter[str]:
    """Of one question's hits, each with its path in the site."""
    labelled: dict[str, list[str]] = {}
    for path, _, fragment in (answer.partition("#") for answer in answers):
        labelled.setdefault(path, []).append(fragment)
    counts: Counter[str] = Counter()
    for path, hit in hits:
        file = site / unquote(path)
        file = file / "index.html" if file.is_dir() else file
        fragments = [link.url.partition("#")[2] for link in filter(None, (hit.section, *hit.more_sections))]
        counts["fragments"] += len(fragments)
        counts["missing"] += sum(_offset(file, each) is None for each in fragments)
        landing = _offset(file, fragments[0] if hit.section else "")
        targets = [at for each in labelled.get(path, ()) if each and (at := _offset(file, each)) is not None]
        if targets:
            counts["to a labelled section"] += 1
            counts["within a screen"] += landing is not None and min(abs(at - landing) for at in targets) <= SCREEN
            counts["or inside it"] += landing is not None and any(
                at - SCREEN <= landing < max(at + SCREEN + 1, _read(file)[2].get(at, 0)) for at in targets
            )
            counts["from the top"] += min(targets) <= SCREEN
        elif path in labelled:
            counts["to a whole page"] += 1
            counts["to its top"] += not hit.section
    return counts
