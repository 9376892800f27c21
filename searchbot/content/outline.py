"""A page's outline: its headings and defined terms, and where each is in the main text."""

import re
from collections.abc import Iterator

from indexer.store.page import DEFINED_TERM, Section
from searchbot.config.content import Extraction
from searchbot.content.characters import one_line
from searchbot.content.fragments import Fragments
from searchbot.content.markup import HEADINGS, Box, Document
from searchbot.content.phrases import drop_phrases

MAX_SECTIONS = 10_000
MAX_SECTION_TITLE = 120

_LEVELS = {tag: int(tag[1]) for tag in HEADINGS} | {"dt": DEFINED_TERM}
_MAX_SIGNATURE = 60
_LONGEST_LABEL = len("Important:")
_CONTROLS = re.compile(r"(?: ?(?:\[ ?(?:edit|source|src|编辑|編輯|源代码)[^\[\]]{0,20}\]|[¶🔗]| [#§]))+$", re.I)
_ADMONITION = re.compile(r"\b(?:admonition|note|tip|warning|caution|important)\b", re.I)
_RETURNS = re.compile(r"(?<=\)) ?(?:→|->).*")


def section_title(words: str, level: int = 1) -> str:
    """Without links such as "[edit]", and of bounded length. A long signature keeps its first parameters."""
    title = one_line(words[: 4 * MAX_SECTION_TITLE])
    title = _CONTROLS.sub("", title) if title[-1:] in "]¶🔗#§" else title
    if level == DEFINED_TERM and "(" in title:
        title = _RETURNS.sub("", title)
        opening = title.find("(")
        closed = title.count("(", 0, _MAX_SIGNATURE) == title.count(")", 0, _MAX_SIGNATURE)
        if len(title) > _MAX_SIGNATURE and not closed and title[opening - 1] != " ":
            comma = title.rfind(", ", opening, _MAX_SIGNATURE)
            title = f"{title[:comma].rstrip('[')}, …)" if comma > 0 else f"{title[:opening]}(…)"
    return title if len(title) <= MAX_SECTION_TITLE else title[: MAX_SECTION_TITLE - 1].rstrip() + "…"


def outlined_text(
    document: Document, main: list[int], headline: int | None, config: Extraction
) -> tuple[str, tuple[Section, ...]]:
    """The text of the lines `main`, and its sections. A headline that was left out of the text still opens it."""
    places = {number: place for place, number in enumerate(main)}
    if headline is not None and main and headline < main[0]:
        places[headline] = 0
    heads = {places[head.start]: head for head in _heads(document, places, config)}
    cuts = sorted({0, *sorted(heads)[:MAX_SECTIONS]})
    pieces, sections, offset = [], [], 0
    for start, end in zip(cuts, [*cuts[1:], len(main)], strict=True):
        if piece := drop_phrases(document.text(main[start:end]), config):
            if start in heads:
                sections.append(heads[start]._replace(start=offset))
            pieces.append(piece)
            offset += len(piece) + 1
    return "\n".join(pieces), tuple(sections)


def _heads(document: Document, wanted: dict[int, int], config: Extraction) -> Iterator[Section]:
    """Sections that start at the number of a line."""
    fragments, lines = Fragments(document), document.lines
    defined: Box | None = None  # the last term that has an id, under this heading
    term_end = last = -1
    for index, box in [each for each in enumerate(document.boxes) if each[1].tag in _LEVELS]:
        if box.start not in wanted or box.start == last:
            continue
        level, fragment = _LEVELS[box.tag], fragments.by_id(index)
        words = " ".join([line.text for line in lines[box.start : min(box.end, box.start + 3)]])
        if level != DEFINED_TERM:
            if len(words) <= _LONGEST_LABEL and _ADMONITION.search(document.boxes[box.parent].classes):
                continue  # "Note" heads a box within a section, and the section goes on after it
            defined = None
        else:
            is_synonym, term_end = box.start == term_end, box.end
            if fragment:
                defined = box
            elif is_synonym or lines[box.start].is_link or _is_label(box, words, defined):
                continue
        if title := section_title(drop_phrases(words, config), level):
            last = box.start
            yield Section(box.start, title, fragment or fragments.by_text(box.start), level)


def _is_label(term: Box, words: str, defined: Box | None) -> bool:
    """Whether a term with no id only names a part of some definition, as "Returns:" or a parameter does."""
    if words.endswith((":", "：")):
        return True
    return defined is not None and term.parent != defined.parent and not (term.classes == defined.classes != "")
