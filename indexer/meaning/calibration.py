"""What a model's cosines mean. Unrelated texts score about 0.05 with one model and 0.75 with another.

So each model is measured when it is converted, on fixed questions and their answers, no two on the same subject.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.meaning.vectors import cosines, scales_of


class Calibration(NamedTuple):
    unrelated: float  # the mean cosine of a question to the other questions' answers
    deviation: float  # the standard deviation of those
    related: float  # the mean cosine of a question to its own answer

    @property
    def floor(self) -> float:
        """Below this cosine, a passage is taken to be about something else. docs/meaning.md has the measurements."""
        return self.unrelated + 0.65 * (self.related - self.unrelated)


def questions_and_answers() -> tuple[list[str], list[str]]:
    pairs = [line.split("\t") for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()]
    return [question for question, _ in pairs], [answer for _, answer in pairs]


def measure(queries: Array, passages: Array) -> Calibration:
    table = np.stack([cosines(passages, scales_of(passages), query) for query in queries]).astype(float)
    unrelated = table[~np.eye(len(table), dtype=bool)]
    return Calibration(*(round(float(x), 4) for x in (unrelated.mean(), unrelated.std(), table.diagonal().mean())))
