"""pytest passes over some folders and file names in silence."""

import re
from pathlib import Path

TESTS = Path(__file__).parents[1]


def holds_tests(path):
    return path.name.startswith("test_") or re.search(rb"^\s*(async )?def test_", path.read_bytes(), re.MULTILINE)


def test_every_file_of_tests_is_collected(collected):
    assert set(filter(holds_tests, TESTS.rglob("*.py"))) - {path for path, _ in collected} == set()


def test_the_quick_tier_has_tests_of_every_folder(collected):
    folders = {path.parent for path, _ in collected} - {TESTS / "benchmarks"}  # those are no part of the product
    assert folders - {path.parent for path, quick in collected if quick} == set()
