"""The [serve] section."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Serve:
    pass
