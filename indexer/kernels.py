"""Loops that numba compiles on first use, and that can run interpreted where loading numba would cost more.

A kernel and the functions that it calls are plain Python over one-dimensional arrays, which the
caller allocates. Only a kernel itself may allocate, and then it cannot run interpreted.
"""

import os
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Interpreting this many steps takes about as long as loading numba.
_STEPS_WORTH_COMPILING = 400_000
# Offsets come from disk, so a stray one must raise IndexError as it does in Python.
_OPTIONS = {"boundscheck": True, "error_model": "numpy"}
_lock = threading.RLock()
_registered: set[FunctionType] = set()
_unchecked: set[object] = set()


def wide(value: Any) -> int:
    """An array's element as a signed 64-bit integer. numba's `int` keeps it unsigned, which mixes into floats."""
    return int(value)


def unchecked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile a kernel's callee without bounds checks. It must have proved each of its own indexes."""
    _unchecked.add(function)
    return function


def cache_folder() -> Path:
    """Where things that are slow to make and safe to lose are kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "searchbot")  # noqa: PTH111


class Kernel(Generic[Arguments, Result]):
    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self._function = function
        self._compiled: Callable[Arguments, Result] | None = None
        self._steps = 0

    @property
    def compiled(self) -> Callable[Arguments, Result]:
        if self._compiled is None:
            with _lock:
                self._compiled = self._compiled or _compile(cast(FunctionType, self._function))
        return self._compiled

    def interpreted(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return cast(Any, self._function)(*map(_plain, arguments))  # type: ignore[no-any-return]

    def sized(self, steps: int) -> Callable[Arguments, Result]:
        """The form that suits a job of this size, given all the work that came before it."""
        self._steps += steps
        return self.compiled if self._compiled or self._steps > _STEPS_WORTH_COMPILING else self.interpreted

    def form(self, compiled: bool) -> Callable[Arguments, Result]:
        return self.compiled if compiled else self.interpreted


def _plain(argument: Any) -> Any:
    """A memoryview yields Python's integers, which are quicker than numpy's and do not wrap."""
    if isinstance(argument, np.ndarray):
        return argument.data
    if isinstance(argument, tuple):
        return argument._make(map(_plain, argument))  # type: ignore[attr-defined]
    return argument


def _callees(function: FunctionType) -> set[FunctionType]:
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    direct = {callee for callee in named if isinstance(callee, FunctionType)}
    return direct.union(*map(_callees, direct))


def _compile(function: FunctionType) -> Any:
    import numba
    from numba.extending import overload, register_jitable

    if not _registered:
        overload(wide, strict=False, jit_options={"forceinline": True})(lambda value: lambda value: np.int64(value))
        _registered.add(cast(FunctionType, wide))
    callees = _callees(function)
    for callee in callees - _registered:
        # Without numba's runtime, passing an array costs no atomic reference count.
        register_jitable(_nrt=False, forceinline=True, **_OPTIONS | {"boundscheck": callee not in _unchecked})(callee)
    _registered.update(callees)
    # numba notices changes to the kernel's own file alone, so the folder is named after its callees' files.
    sources = sorted({callee.__code__.co_filename for callee in callees} - {function.__code__.co_filename})
    digest = zlib.crc32(b"".join(Path(source).read_bytes() for source in sources))
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(chosen or cache_folder(), "kernels", f"{digest:08x}"))
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    try:
        compiled._cache = _forgiving_cache(function)  # as `cache=True` would set numba's own
    except RuntimeError:  # there is nowhere to write
        pass
    finally:
        numba.config.CACHE_DIR = chosen
    return compiled


def _forgiving_cache(function: FunctionType) -> Any:
    """numba's own fails for good on a file that a power cut left empty, and on a full disk."""
    from numba.core.caching import FunctionCache

    class Cache(FunctionCache):  # type: ignore[misc]
        def load_overload(self, signature: Any, context: Any) -> Any:
            try:
                return super().load_overload(signature, context)
            except (EOFError, OSError, UnpicklingError):
                with suppress(OSError):
                    self.flush()
                return None

        def save_overload(self, signature: Any, result: Any) -> None:
            with suppress(EOFError, OSError, UnpicklingError):
                super().save_overload(signature, result)

    return Cache(function)
