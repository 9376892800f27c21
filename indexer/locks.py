"""Writers' locks, which the operating system releases when their holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from indexer.errors import BusyError


@contextmanager
def hold(path: Path, holder: str, *, wait: bool = False) -> Iterator[None]:
    """Hold the lock at `path`, or raise BusyError naming `holder`, the kind of process that may have it."""
    lock = FileLock(path, timeout=-1 if wait else 0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise BusyError(f"Another {holder} is running on {path.parent}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()
