"""The lines on which a date would be the page's own."""

from searchbot.content.dates import is_date
from searchbot.content.html.main_text.measures import NEAR
from searchbot.content.html.markup import Document
from searchbot.content.html.roles import Role


def thread_bylines(document: Document, zones: list[Role], posts: list[int]) -> list[int]:
    """Return the lines among a thread's first posts that are not their text.

    The first post's time may follow its author's profile or its text. The last post's time is not the page's.
    """
    if not posts:
        return []
    lines, taken = document.lines, set(posts)
    early = range(posts[0] + 1, min(posts[0] + 3 * NEAR, posts[-1]))
    return [number for number in early if number not in taken and zones[lines[number].box] <= Role.COMMENTS]


def bylines_of(document: Document, zones: list[Role], main: list[int], headline: int | None) -> list[int]:
    """Return the lines around the headline and at both ends of the main text, where a byline may be."""
    if not main:
        return []
    top = main[0] if headline is None else headline
    below_headline, above_headline = range(top + 1, top + 9), range(top - 1, top - 4, -1)
    around_start, around_end = range(main[0] - 4, main[0] + 3), range(main[-1] - 1, main[-1] + 3)
    near = [*below_headline, *above_headline, *around_start, *around_end]
    lines = document.lines
    near = [n for n in near if 0 <= n < len(lines) and n != headline and zones[lines[n].box] <= Role.ASIDE]
    # A theme may put the date at the end of its menu bar, directly above the headline.
    if headline and zones[lines[headline - 1].box] <= Role.BOILERPLATE and is_date(lines[headline - 1].text):
        near.append(headline - 1)
    return near
