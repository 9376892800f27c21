"""The [extraction] and [dedup] sections."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Extraction:
    pass


@dataclass(frozen=True)
class Dedup:
    pass
