"""Dropping the phrases that the owner lists in `drop_phrases`."""

import re
from functools import lru_cache

from searchbot.config.content import Extraction
from searchbot.content.characters import one_line


def drop_phrases(text: str, config: Extraction) -> str:
    """Drop the configured phrases, and the lines that they leave empty."""
    if not config.drop_phrases:
        return text
    marked = _phrases(config.drop_phrases).sub("\0", text).split("\n")
    lines = (one_line(line.replace("\0", " ")) or None if "\0" in line else line for line in marked)
    return "\n".join(line for line in lines if line is not None)


@lru_cache(maxsize=1)
def _phrases(phrases: tuple[str, ...]) -> re.Pattern[str]:
    def pattern(phrase: str) -> str:
        # `ad` must not be dropped from `read`, but Chinese has no word boundaries to match.
        before, after = (bool(re.match("[A-Za-z0-9]", edge)) for edge in (phrase[0], phrase[-1]))
        words = r"\s+".join(map(re.escape, phrase.split()))
        return "(?<![A-Za-z0-9])" * before + words + "(?![A-Za-z0-9])" * after

    return re.compile("|".join(pattern(phrase.strip()) for phrase in sorted(phrases, key=len, reverse=True)), re.I)
