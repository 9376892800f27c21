import errno

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from indexer.kernels import Kernel, wide

VALUES = np.array([200, 100], np.uint8)


def _at(values, place):
    return wide(values[place])


def _sum_up_to(values, last):
    return _at(values, 0) + _at(values, last)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("compiled", [False, True])
def test_neither_form_wraps_or_reads_outside_its_array(compiled):
    kernel = Kernel(_sum_up_to).form(compiled)
    assert kernel(VALUES, 1) == 300
    with pytest.raises(IndexError):
        kernel(VALUES, 2)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_file_left_empty_is_replaced(tmp_path, suffix):
    Kernel(_sum_up_to).compiled(VALUES, 1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(b"")
    assert Kernel(_sum_up_to).compiled(VALUES, 1) == 300
    again = Kernel(_sum_up_to).compiled
    again(VALUES, 1)
    assert again.stats.cache_hits


def test_a_full_disk_only_keeps_a_kernel_from_being_cached(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", full)
    assert Kernel(_sum_up_to).compiled(VALUES, 1) == 300
