"""The three segmenters. Each sets lengths[i] to the length of the word that would start at code i.

They see the whole text, so that a dictionary word may mix scripts (T恤). Outside the dictionary the
unit is an atom: one ideograph or sign, a number, or a run of other letters.
"""

from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.config import Method
from indexer.kernels import Kernel, wide
from indexer.text.folding import CLASS_SHIFT, DIGIT, HAN, KANA, LOWER, POINT
from indexer.text.trie import COST, COST_UNIT, LONGEST_WORD, Trie, child

_UNKNOWN = 20 * COST_UNIT  # dearer than the rarest word
_NUMERAL = 9 * COST_UNIT
_LONGEST_NAME = 8
_DOT, _COMMA, _PERCENT, _UNDERSCORE = b".,%_"
_NUMERALS = tuple(map(ord, "〇零一二三四五六七八九十百千万亿两"))


class Names(NamedTuple):
    """Costs of spelling a name that the dictionary lacks, by the trie node of each character."""

    first: Array
    inner: Array
    last: Array


class Dictionary(NamedTuple):
    trie: Trie
    names: Names


class Cut(NamedTuple):
    lengths: Array
    costs: Array  # scratch
    starts: Array  # the result: where each word starts


def _alphanumeric(codes: Array, at: int) -> bool:
    return 0 <= at < len(codes) and LOWER <= wide(codes[at]) >> CLASS_SHIFT <= DIGIT


def _is(codes: Array, at: int, kind: int) -> bool:
    return 0 <= at < len(codes) and wide(codes[at]) >> CLASS_SHIFT == kind


def _joined(codes: Array, at: int) -> bool:
    """Whether code `at` belongs to the same atom as the one before it."""
    if at == 0 or at >= len(codes) or _is(codes, at, HAN):
        return False
    if _is(codes, at, KANA):
        return _is(codes, at - 1, KANA)
    if _alphanumeric(codes, at):
        return _alphanumeric(codes, at - 1) or _links(codes, at - 1)
    if codes[at] == _PERCENT:
        return _is(codes, at - 1, DIGIT)
    return _links(codes, at)


def _links(codes: Array, at: int) -> bool:
    """Whether the sign at `at` is inside a number or an identifier: 1,000 and 2.14.3 and max_time."""
    if codes[at] == _COMMA:
        thousands = _is(codes, at + 1, DIGIT) and _is(codes, at + 2, DIGIT) and _is(codes, at + 3, DIGIT)
        return thousands and _is(codes, at - 1, DIGIT) and not _is(codes, at + 4, DIGIT)
    joiner = bool(codes[at] == _DOT or codes[at] == _UNDERSCORE)
    return joiner and _alphanumeric(codes, at - 1) and _alphanumeric(codes, at + 1)


def _atom(codes: Array, at: int) -> int:
    end = at + 1
    while _joined(codes, end):
        end += 1
    return end - at


def _candidates(trie: Trie, codes: Array, at: int) -> int:
    """A bit for the length of each dictionary word that starts here."""
    found = 0
    node = 0
    for end in range(at + 1, min(at + LONGEST_WORD, len(codes)) + 1):
        node = child(trie, node, codes[end - 1] & POINT)
        if not node:
            break
        if trie.nodes[node] & COST and not _joined(codes, end):
            found |= 1 << end - at
    return found


def _longest(trie: Trie, codes: Array, at: int) -> int:
    """The longest word that starts here, else the atom; 0 at the end of the text."""
    if at >= len(codes):
        return 0
    found = _candidates(trie, codes, at)
    length = 0
    while found >> length > 1:
        length += 1
    return length if length else _atom(codes, at)


def _walk(cut: Cut, size: int) -> int:
    count = 0
    at = 0
    while at < size:
        cut.starts[count] = at
        count += 1
        at += cut.lengths[at]
    cut.starts[count] = size
    return count


def fmm(dictionary: Dictionary, codes: Array, cut: Cut) -> int:
    """Forward maximum matching."""
    at = 0
    while at < len(codes):
        cut.lengths[at] = _longest(dictionary.trie, codes, at)
        at += cut.lengths[at]
    return _walk(cut, len(codes))


def _single_cost(trie: Trie, codes: Array, at: int, length: int) -> int:
    if length != 1:
        return 0
    cost = wide(trie.nodes[child(trie, 0, codes[at] & POINT)]) & COST
    return cost if cost else _UNKNOWN


def mmseg(dictionary: Dictionary, codes: Array, cut: Cut) -> int:
    """The first word of the best chunk of three: longest, of fewest words, most even, with the commonest singles."""
    trie = dictionary.trie
    at = 0
    while at < len(codes):
        cut.lengths[at] = _atom(codes, at)
        firsts = _candidates(trie, codes, at) | (2 if cut.lengths[at] == 1 else 0)
        best = (0, 0, 0, 0)
        for one in range(1, LONGEST_WORD + 1 if firsts > 2 else 0):
            if not firsts >> one & 1:
                continue
            # A chunk ends where the Chinese does.
            seconds = _candidates(trie, codes, at + one) | 2 if _is(codes, at + one, HAN) else 1
            for two in range(LONGEST_WORD + 1):
                if not seconds >> two & 1:
                    continue
                three = _longest(trie, codes, at + one + two) if _is(codes, at + one + two, HAN) else 0
                singles = _single_cost(trie, codes, at, one) + _single_cost(trie, codes, at + one, two)
                singles += _single_cost(trie, codes, at + one + two, three)
                squares = one * one + two * two + three * three
                chunk = (one + two + three, -int(two > 0) - int(three > 0), -squares, -singles)
                if chunk >= best:
                    best = chunk
                    cut.lengths[at] = one
        at += cut.lengths[at]
    return _walk(cut, len(codes))


def _offer(cut: Cut, at: int, end: int, cost: int) -> None:
    if cost + cut.costs[end] <= cut.costs[at]:
        cut.costs[at] = cost + cut.costs[end]
        cut.lengths[at] = end - at


def _offer_names(dictionary: Dictionary, codes: Array, cut: Cut, at: int) -> None:
    cost = wide(dictionary.names.first[child(dictionary.trie, 0, codes[at] & POINT)])
    for end in range(at + 2, at + _LONGEST_NAME + 1):
        if not _is(codes, end - 1, HAN):
            break
        node = child(dictionary.trie, 0, codes[end - 1] & POINT)
        _offer(cut, at, end, cost + wide(dictionary.names.last[node]))
        cost += wide(dictionary.names.inner[node])


def _offer_numeral(codes: Array, cut: Cut, at: int) -> None:
    end = at
    while end < min(len(codes), at + LONGEST_WORD) and codes[end] & POINT in _NUMERALS:
        end += 1
    if end > at + 1:
        _offer(cut, at, end, _NUMERAL)


def unigram(dictionary: Dictionary, codes: Array, cut: Cut) -> int:
    """The most probable path through words, numerals and names spelt a character at a time."""
    trie = dictionary.trie
    cut.costs[len(codes)] = 0
    atom_end = len(codes)
    for at in range(len(codes) - 1, -1, -1):
        if _joined(codes, at):
            continue
        cut.costs[at] = _UNKNOWN + cut.costs[atom_end]
        cut.lengths[at] = atom_end - at
        atom_end = at
        if _is(codes, at, HAN):
            _offer_names(dictionary, codes, cut, at)
            _offer_numeral(codes, cut, at)
        node = 0
        for end in range(at + 1, min(at + LONGEST_WORD, len(codes)) + 1):
            node = child(trie, node, codes[end - 1] & POINT)
            if not node:
                break
            if trie.nodes[node] & COST and not _joined(codes, end):
                _offer(cut, at, end, wide(trie.nodes[node]) & COST)
    return _walk(cut, len(codes))


_KERNELS = {"fmm": Kernel(fmm), "mmseg": Kernel(mmseg), "unigram": Kernel(unigram)}
_STEPS_PER_CODE = 30


def word_starts(dictionary: Dictionary, codes: Array, method: Method) -> Array:
    """Where each word starts, then the end of the text. Spaces and signs count as words."""
    room = len(codes) + 1
    cut = Cut(np.empty(room, np.int32), np.empty(room, np.int64), np.empty(room, np.int32))
    count = _KERNELS[method].sized(_STEPS_PER_CODE * len(codes))(dictionary, codes, cut)
    return cut.starts[: count + 1]
