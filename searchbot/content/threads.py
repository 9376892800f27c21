"""Discussion threads, where the replies are main text and each post is wrapped in boilerplate."""

import re
from collections import Counter

from searchbot.content.markup import Document
from searchbot.content.roles import Role

_ADDRESS = re.compile(
    r"(?<![a-z])(?:forums?|bbs|(?:show|view)(?:thread|topic)|threads?|topics?|discuss(?:ions?)?|questions?|community)"
    r"(?![a-z])|/t/|/comments/",
    re.IGNORECASE,
)
_SCHEMA = re.compile(r"DiscussionForumPosting|QAPage")
_STAMP = re.compile(r"\d:\d\d|\d{4}[-/年]\d|\d,? 20\d\d\b|\bago\b|[钟鐘时時天周月年]前")
_TEXT_TAGS = frozenset(["p", "pre", "blockquote", "ul", "ol", "li", "h1", "h2", "h3", "h4", "h5", "h6"])
_SENTENCE = 25


def may_be_thread(document: Document, url: str) -> bool:
    """Its JSON-LD says so, or its URL suggests it and it has timestamps, which a manual's `topics/` page lacks."""
    if any(_SCHEMA.search(element.text) for element in document.declarations):
        return True
    if not _ADDRESS.search(url):
        return False
    stamps = sum(element.tag == "time" for element in document.declarations)
    return stamps + sum(len(line.text) < 100 and bool(_STAMP.search(line.text)) for line in document.lines) >= 3


def posts_of(document: Document, zones: list[Role], start: int) -> list[int]:
    """The lines, from `start` on, in the kind of element that is repeated with the most varied text in it."""
    boxes, lines = document.boxes, document.lines
    bodies = [0] * len(boxes)  # for each box, the nearest around it that has a class of its own
    excluded = [zone >= Role.BOILERPLATE for zone in zones]
    for index, box in enumerate(boxes):
        bodies[index] = index if box.classes and box.tag not in _TEXT_TAGS else bodies[box.parent]
    kinds = [box.classes.strip().partition(" ")[0] for box in boxes]
    repeats = Counter(line.text for line in lines[start:] if not excluded[line.box])
    weights: Counter[str] = Counter()
    holders: dict[str, set[int]] = {}
    for line in lines[start:]:
        body = bodies[line.box]
        if not excluded[line.box] and not line.is_link and boxes[body].role != Role.ASIDE:
            holders.setdefault(kinds[body], set()).add(body)
            if repeats[line.text] <= 2:
                share = 1 if zones[line.box] != Role.ASIDE else 0.5
                weights[kinds[body]] += int(share * max(line.weight - line.linked - _SENTENCE, 0))
    kind = next((kind for kind, weight in weights.most_common(2) if weight and len(holders[kind]) > 1), None)
    if kind is None:
        return []
    inside = [False] * len(boxes)
    for index, box in enumerate(boxes):
        inside[index] = not excluded[index] and (inside[box.parent] or index in holders[kind])
    return [number for number in range(start, len(lines)) if inside[lines[number].box]]
