"""Dividing the text of a section into passages, at the ends of lines or, failing those, of sentences or words."""

import re
from collections.abc import Iterator

LATIN_CHARACTERS, CHINESE_CHARACTERS = 700, 300  # about as much is said in each

_BOUNDARIES = [
    re.compile(rf"(?s:.*)(?:{end})") for end in (r"\n", r"[.!?][\"')”]?\s|[。！？][”」）]?", r"[\s，、；：]")
]
_NOT_SPACE = re.compile(r"\S")


def passage_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The start and end of each passage of text[start:end], without the white space around it."""
    while first := _NOT_SPACE.search(text, start, end):
        start = first.start()
        size = _size(text[start : min(start + LATIN_CHARACTERS, end)])
        stop = end
        if end - start > size:
            latest = start + min(size, 2 * (end - start) // 3)  # or the last passage could be a few words
            found = (pattern.match(text, (start + latest) // 2, latest) for pattern in _BOUNDARIES)
            stop = next((match.end() for match in found if match), latest)
        yield start, start + len(text[start:stop].rstrip())
        start = stop


def _size(opening: str) -> int:
    """A Chinese character takes three bytes, and a Latin one takes one."""
    chinese_share = min((len(opening.encode(errors="replace")) / len(opening) - 1) / 2, 1)
    return round(1 / (chinese_share / CHINESE_CHARACTERS + (1 - chinese_share) / LATIN_CHARACTERS))
