from contextlib import suppress
from random import Random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from indexer import DamagedIndexError, FormatError, Searcher
from indexer.index.checker import verify_index
from tests.corpus import index, random_page

# A place counts from the end when negative. Both ends are read before any checksum can be.
PLACES = st.integers(-600, 40) | st.integers(0, 1 << 23)
INSERTS = st.binary(max_size=8) | st.sampled_from([b"-", b"9" * 30, b"1e999", b"null", b"[" * 5000, b"1" * 5000])


def answers(folder, compiled):
    with Searcher(folder, compiled=compiled) as searcher:
        return searcher.top("file w7", model="bm25"), searcher.search('"the file" 软件包 ind*').hits


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    random, folder = Random(1), tmp_path_factory.mktemp("sound")
    index(folder, [random_page(random, number, 60) for number in range(60)])
    index(folder, [random_page(random, number, 60) for number in range(2)])
    paths = sorted((folder / "index").iterdir(), key=lambda path: (path.suffix, path.name))
    return folder, paths, [answers(folder, compiled) for compiled in (False, True)]


def put(path, data):
    path.unlink()  # a reader may still have it mapped
    path.write_bytes(data)


@settings(deadline=None, database=None, max_examples=60)
@given(st.integers(0, 13), PLACES, st.integers(0, 8), INSERTS, st.booleans())
def test_any_splice_is_named_by_the_checker_and_changes_no_answer(sound, number, place, length, new, compiled):
    folder, paths, right = sound
    path = paths[number]
    data = path.read_bytes()
    at = place % len(data)
    damaged = data[:at] + new + data[at + length :]
    assume(damaged != data)
    put(path, damaged)
    try:
        with pytest.raises((DamagedIndexError, FormatError), match=path.name):
            verify_index(folder)
        with suppress(DamagedIndexError, FormatError):
            assert answers(folder, compiled) == right[compiled]
    finally:
        put(path, data)
