"""Making the segmenters' dictionary from jieba's word list and the user's own words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from indexer.text.folding import Alphabet, fold, text_of
from indexer.text.segmenters import Dictionary, Names
from indexer.text.trie import COST_BITS, LONGEST_WORD, Trie, costs, make_trie

_NAME_TAGS = ("nr", "nrt", "nrfg", "ns")  # people and places
_NAME_SHARE = 0.03  # of running words, how many are names that the dictionary lacks
_NAME_GOES_ON = 0.5
# As common as an everyday word, so that the user's word beats any way of cutting it up.
_USER_COUNT = 30_000


def make_dictionary(alphabet: Alphabet, user_words: Sequence[str]) -> Dictionary:
    # Importing jieba is slow, and only its word list is wanted.
    spec = find_spec("jieba")
    assert spec and spec.origin
    fields = Path(spec.origin).with_name("dict.txt").read_text(encoding="utf-8").split()
    words = _folded(alphabet, fields[0::3])
    counts: Counter[str] = Counter()
    for word, count in zip(words, fields[1::3], strict=True):
        counts[word] += int(count)
    for word in _folded(alphabet, user_words):
        if 0 < len(word) <= LONGEST_WORD:
            counts[word] += _USER_COUNT
    trie = make_trie(counts)
    names = [word for word, tag in zip(words, fields[2::3], strict=True) if tag in _NAME_TAGS and len(word) > 1]
    return Dictionary(
        trie,
        Names(
            first=_spelling(trie, (name[0] for name in names), _NAME_SHARE),
            inner=_spelling(trie, (character for name in names for character in name[1:-1]), _NAME_GOES_ON),
            last=_spelling(trie, (name[-1] for name in names), 1 - _NAME_GOES_ON),
        ),
    )


def first_characters(trie: Trie) -> list[str]:
    return [chr(point) for point in (trie.nodes[1 : trie.children[1]] >> COST_BITS).tolist()]


def _folded(alphabet: Alphabet, words: Sequence[str]) -> list[str]:
    return text_of(fold(alphabet, "\n".join(words).encode()).codes).split("\n")


def _spelling(trie: Trie, characters: Iterable[str], share: float) -> np.ndarray:
    seen = Counter(characters)
    counts = np.array([0, *(seen[character] for character in first_characters(trie))]) + 0.1
    return costs(share * counts / counts.sum()).astype(np.uint16)
