"""python -m benchmarks.segmentation GOLD SITE

GOLD has a sentence on each line, with spaces between its words. SITE is a folder of Chinese pages, for timing.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from itertools import accumulate, pairwise
from pathlib import Path
from typing import get_args

import jieba
import rjieba

from benchmarks.extraction.scoring import Score
from benchmarks.extraction.sites import pages_of
from indexer.analysis.analyzer import load_analyzer
from indexer.config import Method, Words

Segmenter = Callable[[str], Sequence[str]]
_PAGE = 3000  # characters of running text
_ROUNDS = 5


def spans(words: Sequence[str]) -> set[tuple[int, int]]:
    return set(pairwise(accumulate(map(len, words), initial=0)))


def accuracy(segment: Segmenter, gold: list[list[str]]) -> Score:
    pairs = [(spans(segment("".join(words))), spans(words)) for words in gold]
    right = sum(len(found & true) for found, true in pairs)
    return Score(right / sum(len(found) for found, _ in pairs), right / sum(len(true) for _, true in pairs))


def speeds(segmenters: dict[str, Callable[[str], object]], texts: list[str]) -> dict[str, float]:
    """Megabytes a second, at the best of several rounds taken in turns."""
    seconds = dict.fromkeys(segmenters, float("inf"))
    for _ in range(_ROUNDS):
        for name, segment in segmenters.items():
            start = time.process_time()
            for text in texts:
                segment(text)
            seconds[name] = min(seconds[name], time.process_time() - start)
    size = sum(len(text.encode()) for text in texts) / 1e6
    return {name: size / taken for name, taken in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path)
    parser.add_argument("site", type=Path)
    arguments = parser.parse_args()
    gold = [line.split() for line in arguments.gold.read_text(encoding="utf-8").splitlines()]
    analyzer = load_analyzer(Words())
    peer = f"rjieba {version('rjieba')}"
    segmenters: dict[str, Segmenter] = {method: partial(analyzer.split, method=method) for method in get_args(Method)}
    segmenters[peer] = rjieba.cut

    print("| Segmenter | Precision | Recall | Word F1 |\n| --- | --- | --- | --- |")
    for name, segment in (segmenters | {f"jieba {jieba.__version__}": jieba.lcut}).items():
        found = accuracy(segment, gold)
        print(f"| {name} | {found.precision:.3f} | {found.recall:.3f} | {found.f1:.3f} |")

    prose = "\n".join("".join(words) for words in gold) * 20
    collections = {
        "GOLD": [prose[start : start + _PAGE] for start in range(0, len(prose), _PAGE)],
        "SITE": [page.text for page in pages_of(arguments.site)],
    }
    print("\n| Text | Segmenter | MB/s | Against rjieba |\n| --- | --- | --- | --- |")
    for label, texts in collections.items():
        measured = speeds({"unigram, lengths only": analyzer.word_lengths, **segmenters}, texts)
        for name, speed in measured.items():
            print(f"| {label} | {name} | {speed:.1f} | {speed / measured[peer]:.2f} |")


if __name__ == "__main__":
    main()
