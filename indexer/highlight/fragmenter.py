"""Cutting a passage out of a text at the edges of sentences or, failing that, of words."""

import re
from itertools import accumulate, pairwise
from typing import NamedTuple

from indexer.analysis.analyzer import Analyzer
from indexer.search.results import Span

_SENTENCE_END = re.compile(r"""[.!?。！？\n](?:(?<=[.!?])["')”]?\s|(?<=[。！？])[”」）]?|(?<=\n))\s*""")
_WORD_END = re.compile(r"\s+|[，、；：]")
_SPACES = re.compile(r"\s+")
_CONTEXT = 12  # characters that the segmenter sees beyond a cut


class Marked(NamedTuple):
    text: str
    highlights: list[Span]


def excerpt(
    text: str, spans: list[Span], core: Span, size: int, whole: tuple[bool, bool], analyzer: Analyzer
) -> Marked:
    """About `size` characters that hold `core`. `whole` says whether `text` begins and ends where the page's does."""
    core = core[0], min(core[1], core[0] + 2 * size)
    slack = max(size - (core[1] - core[0]), 0)
    earliest = core[0] - max(slack // 2, slack - (len(text) - core[1]))
    if earliest <= 0 and whole[0]:
        start, opens = 0, True
    else:
        start, opens = _edge(text, max(earliest, 0), core[0], analyzer, last=False)
    latest = max(start + size, core[1])
    if latest >= len(text) and whole[1]:
        end, closes = len(text), True
    else:
        end, closes = _edge(text, max(core[1], start + size // 2), min(latest, len(text)), analyzer, last=True)
    kept = [(max(first, start), min(last, end)) for first, last in spans if first < end and last > start]
    edges = [start, *(edge for span in kept for edge in span), end]
    pieces = [text[first:last] for first, last in pairwise(edges)]
    if "  " in (whole_text := text[start:end]) or not whole_text.isprintable():
        pieces = [_SPACES.sub(" ", piece) for piece in pieces]
    pieces[0] = ("" if opens else "…") + pieces[0].lstrip()
    pieces[-1] = pieces[-1].rstrip() + ("" if closes else "…")
    ends = list(accumulate(map(len, pieces)))
    return Marked("".join(pieces), list(zip(ends[:-1:2], ends[1::2], strict=True)))


def _edge(text: str, low: int, high: int, analyzer: Analyzer, *, last: bool) -> tuple[int, bool]:
    """The first or last place to cut from `low` to `high`, and whether a sentence ends there."""
    for edges in _SENTENCE_END, _WORD_END:
        if found := [edge.end() for edge in edges.finditer(text, low, high + last)]:
            return found[-1 if last else 0], edges is _SENTENCE_END
    near = high if last else low
    around = text[(offset := max(near - _CONTEXT, 0)) : near + _CONTEXT]
    found = [offset + edge for edge in _word_ends(around, analyzer) if low <= offset + edge <= high]
    return (found[-1 if last else 0] if found else high), False


def _word_ends(text: str, analyzer: Analyzer) -> list[int]:
    ends = [0]
    for word in analyzer.split(text):
        ends.append(text.find(word, ends[-1]) + len(word))
    return ends[1:-1]
