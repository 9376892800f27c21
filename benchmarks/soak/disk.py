"""Filling the disk, which must be a small file system made for the purpose."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_BYTES = 1 << 30


def is_small_disk(folder: Path) -> bool:
    """Whether it is the root of an empty file system of its own, which nothing else will miss."""
    return folder.is_mount() and shutil.disk_usage(folder).total <= MAX_BYTES and not any(folder.iterdir())


@contextmanager
def full_disk(folder: Path, spare: int) -> Iterator[None]:
    """Leaves `spare` bytes."""
    ballast = folder / "ballast"
    try:
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(folder).free - spare)
        yield
    finally:
        ballast.unlink()
