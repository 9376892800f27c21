"""A sample of a site's passages, with the questions that it answers, and queries that it does not."""

import random
import re
import string
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import lxml.etree
import lxml.html

# No software manual covers these.
OFF_TOPIC = Path(__file__).with_name("off_topic.txt").read_text("utf-8").splitlines()


class Question(NamedTuple):
    text: str
    pages: set[str]


def is_chinese(text: str) -> bool:
    return bool(re.search("[一-鿿]", text))


def gibberish() -> list[str]:
    draw = random.Random(0)

    def word(letters: str, longest: int) -> str:
        return "".join(draw.choices(letters, k=draw.randint(longest // 2, longest)))

    latin = [" ".join(word(string.ascii_lowercase, 10) for _ in range(1 + n % 3)) for n in range(20)]
    return latin + [word("".join(map(chr, range(0x4E00, 0x9FA0))), 6) for _ in range(10)]


def questions(path: Path, site: str) -> list[Question]:
    rows = (line.split("\t") for line in path.read_text("utf-8").splitlines())
    return [
        Question(text, {each.partition("#")[0] for each in answers.split()})
        for name, text, answers in rows
        if name == site
    ]


def passages(site: Path, answers: set[str], size: int) -> list[tuple[str, str]]:
    """Each with its page: those of the pages that answer, then of pages drawn at random."""
    others = sorted({str(path.relative_to(site)) for path in site.rglob("*.html")} - answers)
    random.Random(0).shuffle(others)
    found: list[tuple[str, str]] = []
    for page in [*sorted(answers), *others]:
        if len(found) >= size and page not in answers:
            break
        found += ((page, text) for text in _first_passages(site / page))
    return found


def _first_passages(path: Path) -> Iterator[str]:
    """The start of the paragraphs under each heading, led by the title and the heading."""
    root = lxml.html.fromstring(
        path.read_text("utf-8", "replace").encode(), parser=lxml.html.HTMLParser(encoding="utf-8")
    )
    lxml.etree.strip_elements(root, "footer", "nav")
    sections: list[list[str]] = []
    for element in root.iter("h1", "h2", "h3", "h4", "p"):
        text = " ".join(element.text_content().split()).rstrip("¶")
        if element.tag != "p":
            sections.append([text])
        elif sections:
            sections[-1].append(text)
    title = (root.findtext(".//title") or "").partition(" — Python")[0]
    for heading, *paragraphs in sections:
        if len(text := " ".join(paragraphs)) >= 40:
            yield f"{title} > {heading}\n{text[: 300 if is_chinese(text) else 700]}"
