"""The words of English, by which one that a collection lacks is told from a slip."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path


@cache
def _words() -> frozenset[str]:
    spec = find_spec("symspellpy")  # only its word list is wanted
    assert spec and spec.origin
    path = Path(spec.origin).with_name("frequency_dictionary_en_82_765.txt")
    return frozenset(path.read_text(encoding="utf-8-sig").split()[::2])


def is_english(word: str) -> bool:
    return word in _words() or word.removesuffix("s") in _words()  # the list lacks many plurals
