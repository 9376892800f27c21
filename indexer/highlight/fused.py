"""Choosing a doc's sections when its passages have scores by meaning too."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from indexer.highlight.passage_scorer import Windows


class ScoredPassage(NamedTuple):
    start: int  # in the doc's content, in bytes
    end: int
    score: float  # on the scale of a window's


class FusedSection(NamedTuple):
    score: float
    section: int
    match: int  # that starts its best window, or -1
    words: float  # the part of the score that is that window's
    passage: ScoredPassage | None  # its best by meaning


def fused_sections(
    windows: Windows, matches: range, offsets: Sequence[int], passages: Sequence[ScoredPassage]
) -> list[FusedSection]:
    """The best first. `matches` are the doc's in its main text, and `offsets` are where its sections start."""
    by_words: dict[int, tuple[float, int]] = {}
    span = slice(matches.start, matches.stop)
    for match, section, score in zip(
        matches, windows.sections[span].tolist(), windows.scores[span].tolist(), strict=True
    ):
        if score > by_words.get(section, (0.0,))[0] + 1e-9:
            by_words[section] = score, match
    by_meaning: dict[int, ScoredPassage] = {}
    for passage in sorted(passages, key=lambda each: (each.score, -each.start)):
        by_meaning[bisect_right(offsets, passage.start) - 1] = passage
    # A section that has no vectors, as yet or as a bare heading, is taken to be an ordinary one of its page.
    usual = sorted(each.score for each in passages)[len(passages) // 2]
    found = []
    for section in by_words.keys() | by_meaning.keys():
        (words, match), best = by_words.get(section, (0.0, -1)), by_meaning.get(section)
        found.append(FusedSection(words + (best.score if best else usual), section, match, words, best))
    return sorted(found, key=lambda each: (-each.score, each.section))
