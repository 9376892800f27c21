"""Which lines are the main text: the line-block distribution, guided by the elements around the lines.

1. Set aside the elements that say they are not content, unless the page would then have none.
2. Sum the non-link characters of each block of lines, and take the heaviest stretch from a surge to a drop.
3. Widen that to the element that holds it, then to its like: a thread's other posts, a manual's other sections.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from searchbot.config.content import Extraction
from searchbot.content.markup import HEADINGS, Box, Document, Line
from searchbot.content.roles import Role
from searchbot.content.zones import zones_of

_HELD = 0.8
_DROP = 0.2


@dataclass(frozen=True)
class Division:
    """Line numbers."""

    main: list[int]
    other: list[int]
    bylines: list[int]  # where a date would be the page's own, likeliest first

    @property
    def own(self) -> list[int]:
        return sorted(self.main + self.other)


def divide(document: Document, title: str, config: Extraction) -> Division:
    lines, boxes = document.lines, document.boxes
    headline = _headline(document, title)
    zones = zones_of(document, headline)
    content = [number for number, line in enumerate(lines) if zones[line.box] == Role.PLAIN]
    mass = [0] * len(lines)
    for number in content:
        if not _is_link(lines[number]):
            mass[number] = lines[number].weight - lines[number].linked
    region = _heaviest_stretch(content, mass, headline, config)
    if region:
        container = _widen(document, _holder(document, region, mass), mass, headline)
        main = _prose(document, [number for number in content if container.start <= number < container.end])
    else:
        container = boxes[0]
        main = [number for number in content if mass[number] or boxes[lines[number].box].tag in HEADINGS] or content
    start, end = _surroundings(document, container, headline)
    taken = set(main)
    other = [
        number
        for number, line in enumerate(lines)
        if number not in taken
        and zones[line.box] < Role.FURNITURE
        and (number == headline or not _is_link(line) or (start <= number < end and zones[line.box] == Role.PLAIN))
    ]
    return Division(main, other, _bylines(document, zones, main, headline))


def _is_link(line: Line) -> bool:
    return line.linked > 0.6 * line.weight and line.weight - line.linked < 60


def _headline(document: Document, title: str) -> int | None:
    """The line that repeats the title, by preference in a heading; else the only <h1>."""
    title = title.casefold()
    ranked, top = [], []
    for number, line in enumerate(document.lines):
        tag = document.boxes[line.box].tag
        if tag == "h1":
            top.append(number)
        repeats = len(title) <= 3 * len(line.text) <= 3 * len(title) and line.text.casefold() in title
        if repeats and (tag in HEADINGS or not line.linked):
            ranked.append((tag not in HEADINGS, -len(line.text), tag, number))
    if len(top) == 1 and (not ranked or min(ranked)[0]) and not document.lines[top[0]].linked:
        return top[0]
    return min(ranked)[-1] if ranked else None


def _heaviest_stretch(content: list[int], mass: list[int], headline: int | None, config: Extraction) -> list[int]:
    sums = [0, *accumulate(mass[number] for number in content)]
    count = len(content)
    blocks = [sums[min(index + config.thickness, count)] - sums[index] for index in range(count)]
    best, best_score, index = (0, 0), 0.0, 0
    while index < count:
        if blocks[index] > config.threshold:
            start = index
            while index < count and blocks[index] > _DROP * config.threshold:
                index += 1
            score = float(sums[index] - sums[start])
            if headline is not None:  # the text follows its headline, and soon
                if content[index - 1] < headline:
                    score /= 3
                elif content[max(start - 15, 0)] <= headline:
                    score *= 2
            if score > best_score:
                best, best_score = (start, index), score
        index += 1
    return content[best[0] : best[1]]


def _holder(document: Document, region: list[int], mass: list[int]) -> int:
    """The smallest element that holds most of the region, and more than a paragraph."""
    first, last = region[0], region[-1] + 1
    sums = [0, *accumulate(weight if first <= number < last else 0 for number, weight in enumerate(mass))]
    boxes = document.boxes
    holder = max(index for index, box in enumerate(boxes) if sums[box.end] - sums[box.start] >= _HELD * sums[-1])
    while holder and (boxes[holder].end - boxes[holder].start == 1 or boxes[holder].tag in _PARTS):
        holder = boxes[holder].parent
    return holder


_PARTS = frozenset(["p", "pre", "blockquote", "ul", "ol", "li", "dl", "dd", "dt", "tr", "tbody", "table"])


def _widen(document: Document, holder: int, mass: list[int], headline: int | None) -> Box:
    boxes = document.boxes
    sums = [0, *accumulate(mass)]
    alike: Counter[tuple[int, str, str]] = Counter()
    for box in boxes[1:]:
        alike[_shape(box)] += sums[box.end] - sums[box.start]
    index = holder
    while index:
        box, held = boxes[index], sums[boxes[holder].end] - sums[boxes[holder].start]
        own = sums[box.end] - sums[box.start]
        if headline is not None and box.start <= headline < box.end and box.role == Role.ARTICLE:
            break
        if (box.classes or box.tag in _PARTS or box.tag == "section") and alike[_shape(box)] - own > 0.15 * held:
            holder = box.parent
        index = box.parent
    return boxes[holder]


def _shape(box: Box) -> tuple[int, str, str]:
    return box.parent, box.tag, box.classes.partition(" ")[0]


def _prose(document: Document, numbers: list[int]) -> list[int]:
    """Drop lists of links. A link or two amid the text, or in a heading, code or table, is part of it."""
    kept: list[int] = []
    run: list[int] = []
    for number in numbers:
        line = document.lines[number]
        if _is_link(line) and document.boxes[line.box].tag not in ("pre", "dt"):
            run.append(number)
            continue
        if kept and len(run) <= 1:
            kept += run
        run = []
        kept.append(number)
    return kept


def _surroundings(document: Document, container: Box, headline: int | None) -> tuple[int, int]:
    """The lines among which a list of links is the page's own, such as its table of contents, and no menu."""
    box = container
    while box.parent and headline is not None and not box.start <= headline < box.end:
        box = document.boxes[box.parent]
    if box.tag in ("", "html", "body"):
        return (container.start if headline is None else headline), container.end
    return box.start, box.end


def _bylines(document: Document, zones: list[Role], main: list[int], headline: int | None) -> list[int]:
    if not main:
        return []
    top = main[0] if headline is None else headline
    near = [*range(top + 1, top + 9), *range(top - 1, top - 4, -1), *range(main[0] - 4, main[0] + 3)]
    near += range(main[-1] - 1, main[-1] + 3)
    lines = document.lines
    return [n for n in near if 0 <= n < len(lines) and n != headline and zones[lines[n].box] <= Role.ASIDE]
