"""Gold pages, and how near an extracted text is to one."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
TOKEN = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+")


@dataclass(frozen=True)
class Sample:
    url: str
    html: str
    text: str


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)


def load(path: Path) -> list[Sample]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [Sample(record["url"], record["html"], record["text"]) for record in map(json.loads, file)]


def half_of(sample: Sample) -> str:
    """Rules are tuned on one half of the hosts, and judged on the other."""
    host = (urlsplit(sample.url).hostname or "").removeprefix("www.")
    return "held-out" if sha256(host.encode()).digest()[0] & 1 else "tuning"


def shingles(text: str) -> Counter[tuple[str, ...]]:
    tokens = TOKEN.findall(text)
    return Counter(tuple(tokens[start : start + 4]) for start in range(max(len(tokens) - 3, bool(tokens))))


def score(found: str, gold: str) -> Score:
    """Finding nothing scores nothing, in precision too."""
    ours, theirs = shingles(found), shingles(gold)
    shared = (ours & theirs).total()
    return Score(shared / (ours.total() or 1), shared / (theirs.total() or 1))


def mean(scores: Sequence[Score]) -> Score:
    return Score(fmean(one.precision for one in scores), fmean(one.recall for one in scores))
