"""The [extraction] and [dedup] sections."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Extraction:
    thickness: int = 3  # lines to a block
    threshold: int = 150  # characters in a block at which the main text may begin
    drop_phrases: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.thickness <= 100:
            raise ValueError("thickness must be between 1 and 100")
        if self.threshold < 0:
            raise ValueError("threshold must be 0 or more")
        if not all(phrase.strip() for phrase in self.drop_phrases):
            raise ValueError("drop_phrases must not hold an empty phrase")


@dataclass(frozen=True)
class Dedup:
    method: Literal["minhash", "keywords", "none"] = "minhash"
    similarity: float = 0.55
    host_similarity: float = 0.9
    keywords: int = 10
    min_words: int = 25

    def __post_init__(self) -> None:
        for name in ("similarity", "host_similarity"):
            if not 0.5 <= getattr(self, name) <= 1:  # below a half, a pair seldom shares a band
                raise ValueError(f"{name} must be between 0.5 and 1")
        if self.keywords < 1:
            raise ValueError("keywords must be 1 or more")
        if self.min_words < 4:
            raise ValueError("min_words must be 4 or more")
