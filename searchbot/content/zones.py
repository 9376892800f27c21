"""Which elements to take at their word when they say that they are not content."""

from itertools import accumulate

from searchbot.content.markup import Document
from searchbot.content.roles import Role

_SCARCE = 250


def zones_of(document: Document, headline: int | None) -> list[Role]:
    """For each box, PLAIN or the strongest role that it has or inherits."""
    boxes, lines = document.boxes, document.lines
    sums = [0, *accumulate(line.weight - line.linked for line in lines)]
    roles: list[Role] = [Role.PLAIN if box.role == Role.ARTICLE else box.role for box in boxes]
    # A wrapper is often named for one thing in it, as `content-sidebar-wrap` is.
    for index, box in enumerate(boxes):
        headed = headline is not None and box.start <= headline < box.end
        if headed and box.role != Role.HIDDEN and sums[box.end] - sums[box.start] > 0.3 * sums[-1]:
            roles[index] = Role.PLAIN
    for _ in range(4):
        zones = _inherit(document, roles)
        content = sum(line.weight - line.linked for line in lines if not zones[line.box])
        outermost = (index for index, box in enumerate(boxes) if roles[index] and not zones[box.parent])
        size, largest = max(((sums[boxes[i].end] - sums[boxes[i].start], i) for i in outermost), default=(0, 0))
        if size < _SCARCE * 2 or size < content * (10 if roles[largest] >= Role.COMMENTS and content > _SCARCE else 3):
            return zones
        roles[largest] = Role.PLAIN
    return _inherit(document, roles)


def _inherit(document: Document, roles: list[Role]) -> list[Role]:
    zones = roles.copy()
    for index, box in enumerate(document.boxes):
        if zones[box.parent] > zones[index]:
            zones[index] = zones[box.parent]
    return zones
