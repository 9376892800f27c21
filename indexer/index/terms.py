"""The keys of the lexicon.

    key := tag:u8 text:UTF-8        tag := 65 + 6 * kind + field

Only TERM keys have positions.
"""

# BODY is the title and then the main text: the one field that the classic models read.
FIELDS = BODY, TITLE, HEADINGS, OTHER, ANCHORS, URL = range(6)
FIELD_NAMES = ("body", "title", "headings", "other", "anchors", "url")

TERM = 0  # a stem, a CJK character or a pair of them
SURFACE = 1  # a Latin part as written, where that differs from its stem
IDENTIFIER = 2  # an identifier or version number, whole
CJK_WORD = 3  # a CJK word

FIRST_TAG = 65
TAGS_PER_KIND = len(FIELDS)
TAGS = [
    [bytes([FIRST_TAG + TAGS_PER_KIND * kind + field]) for field in FIELDS]
    for kind in (TERM, SURFACE, IDENTIFIER, CJK_WORD)
]
FIRST_TAG_WITHOUT_POSITIONS = FIRST_TAG + TAGS_PER_KIND  # the least tag with no positions


def key(kind: int, field: int, text: str) -> bytes:
    return TAGS[kind][field] + text.encode()


def prefix_end(prefix: bytes) -> bytes:
    """A key greater than all that start with `prefix`."""
    return prefix + b"\xff"
