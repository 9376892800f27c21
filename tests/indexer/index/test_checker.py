import re
import shutil
from itertools import chain
from random import Random

import pytest

from indexer import DamagedIndexError, Searcher
from indexer.errors import FormatError
from indexer.index.checker import verify_index
from tests.corpus import debris_in, index, random_page

KINDS = ["manifest", "checked", "analysis", "state", "lexicon", "postings", "positions", "pages", "text"]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    random, folder = Random(1), tmp_path_factory.mktemp("sound")
    index(folder, [random_page(random, number, 400) for number in range(400)])
    index(folder, [random_page(random, number, 400) for number in range(3)])
    assert {path.name.rpartition(".")[2] for path in (folder / "index").iterdir()} == set(KINDS)
    return folder


@pytest.fixture
def folder(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "data")


def largest(folder, kind):
    return max((folder / "index").glob(f"*{kind}"), key=lambda path: path.stat().st_size)


def damaging(path, flips):
    """Leave the file missing, cut short, overlong, and with one bit flipped, in turn."""
    data, random = path.read_bytes(), Random(1)
    places = [0, 8, len(data) - 1, len(data) - 6, len(data) - 12, *random.choices(range(len(data)), k=flips)]
    flipped = (data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :] for at in places)
    path.unlink()
    yield
    for version in chain([b"", data[: len(data) // 2], data[:-1], data + b"\0"], flipped):
        path.unlink(missing_ok=True)  # a reader may still have it mapped
        path.write_bytes(version)
        yield


def answers(folder, compiled):
    with Searcher(folder, compiled=compiled) as searcher:
        queries = ['"the file" w7', "软件包 ind*"]
        return [(searcher.top(query, model="bm25"), searcher.search(query).hits) for query in queries]


@pytest.mark.parametrize("kind", KINDS)
def test_the_checker_names_any_damaged_file(folder, kind):
    path = largest(folder, kind)
    assert verify_index(folder).pages == 400
    for _ in damaging(path, 20):
        with pytest.raises((DamagedIndexError, FormatError) if kind == "manifest" else DamagedIndexError) as raised:
            verify_index(folder)
        assert path.name in str(raised.value)


def test_the_checker_names_files_that_were_swapped(folder):
    first, second = (folder / "index").glob("*.postings")
    data = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(data)
    with pytest.raises(DamagedIndexError) as raised:
        verify_index(folder)
    assert set(re.findall(r"[\w-]+\.postings", str(raised.value))) == {first.name, second.name}


@pytest.mark.parametrize("kind", KINDS)
def test_search_on_a_damaged_index_is_right_or_asks_for_a_rebuild_which_mends_it(folder, kind):
    right = {compiled: answers(folder, compiled) for compiled in (False, True)}
    refusals = 0
    for _ in damaging(largest(folder, kind), 4):
        for compiled in False, True:
            try:
                assert answers(folder, compiled) == right[compiled]
            except DamagedIndexError as error:
                assert "index --rebuild" in str(error)
                refusals += 1
    assert refusals or kind == "checked"
    index(folder, rebuild=True)
    assert verify_index(folder).pages == 400
    assert not debris_in(folder)


def test_a_merge_does_not_copy_damage_under_a_new_checksum(folder):
    path = largest(folder, "text")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(DamagedIndexError, match=path.name):
        index(folder, merge=True)
