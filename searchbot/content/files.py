"""From what a file holds to a page: the steps that text, PDF and office files share."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from indexer.store.page import Page, Raw, Section
from searchbot.config.content import Extraction
from searchbot.content.characters import one_line, preformatted
from searchbot.content.language import language_of
from searchbot.content.metadata import MAX_TITLE, summary_of
from searchbot.content.phrases import drop_phrases

MAX_CHARACTERS = 20_000_000
_TITLE_LINE = 120  # a longer first line is prose


class Part(NamedTuple):
    """A stretch of a file's text, which is a section if it has a title."""

    text: str
    title: str = ""
    fragment: str = ""
    level: int = 1
    heading: bool = True  # whether the title is the author's, and first appears here


@dataclass(frozen=True, slots=True)
class Contents:
    parts: list[Part]
    title: str = ""
    description: str = ""
    date: str | None = None


def page_of(url: str, raw: Raw, filetype: str, contents: Contents, config: Extraction) -> Page:
    text, sections, headings = _joined(contents.parts, config)
    return Page(
        url,
        title=one_line(contents.title)[:MAX_TITLE] or _first_line(text) or _name(url),
        headings=headings,
        text=text,
        summary=summary_of(text, contents.description),
        date=contents.date,
        language=language_of(text, "".join(raw.header("content-language")[:1])),
        filetype=filetype,
        sections=sections,
    )


def _joined(parts: list[Part], config: Extraction) -> tuple[str, tuple[Section, ...], str]:
    """The text, its outline and its headings. Each part is tidied alone, so that the offsets hold."""
    texts, sections, headings, start = [], [], [], 0
    for part in parts:
        if text := drop_phrases(preformatted(part.text), config):
            if title := one_line(drop_phrases(part.title, config))[:MAX_TITLE]:
                sections.append(Section(start, title, part.fragment, min(part.level, 6)))
                headings += [title] * part.heading
            texts.append(text)
            start += len(text) + 1
    return "\n".join(texts), tuple(sections), "\n".join(headings)


def _first_line(text: str) -> str:
    first = next((one_line(line) for line in text[:2000].split("\n") if re.search(r"\w", line)), "").strip("#= ")
    return first if len(first) <= _TITLE_LINE else ""


def _name(url: str) -> str:
    return one_line(unquote(url.rstrip("/").rpartition("/")[2]))[:MAX_TITLE]
