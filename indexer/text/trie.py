"""The dictionary as a trie in three arrays.

Nodes are numbered level by level from the root, 0, so each node's children are a sorted run.

    nodes[i]    := code point << 14 | cost, which is 0 where no word ends
    children[i] := number of node i's first child; its last is children[i + 1] - 1
    roots[c]    := the root's child for a code point below 65,536, or 0

A cost is -ln(probability) in hundredths.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from indexer.arrayfile import Array
from indexer.kernels import wide

COST_BITS = 14
COST = (1 << COST_BITS) - 1
COST_UNIT = 100
LONGEST_WORD = 32


class Trie(NamedTuple):
    nodes: Array
    children: Array
    roots: Array


def child(trie: Trie, node: int, point: int) -> int:
    """The node that `point` leads to, or 0."""
    if node == 0 and point < len(trie.roots):
        return wide(trie.roots[point])
    low, end = wide(trie.children[node]), wide(trie.children[node + 1])
    size = end - low
    while size > 1:
        half = size >> 1
        low = low + half if trie.nodes[low + half] >> COST_BITS <= point else low
        size -= half
    return low if size and trie.nodes[low] >> COST_BITS == point else 0


def cost_of(trie: Trie, word: str) -> int:
    """The cost of a folded word, or 0 if the dictionary lacks it."""
    node = 0
    for character in word:
        node = child(trie, node, ord(character))
        if not node:
            return 0
    return wide(trie.nodes[node]) & COST


def costs(probabilities: Array) -> Array:
    return np.clip(np.rint(-np.log(probabilities) * COST_UNIT), 1, COST).astype(np.uint32)


def make_trie(counts: Mapping[str, float]) -> Trie:
    words = sorted(counts)
    frequencies = np.array([counts[word] for word in words])
    word_costs = costs(frequencies / frequencies.sum())
    points = np.array(words, f"<U{LONGEST_WORD + 1}").view(np.uint32).reshape(len(words), -1)
    nodes, parents = [np.zeros(1, np.uint32)], []
    rows, above = np.arange(len(words)), np.zeros(len(words), np.int64)
    total = 1
    for depth in range(LONGEST_WORD):
        labels = points[rows, depth]
        new = np.diff(above << 32 | labels, prepend=-1) != 0
        ends = points[rows, depth + 1] == 0
        # A word sorts before the longer ones that start with it, so it is the one that opens its node.
        nodes.append((labels << COST_BITS | np.where(ends, word_costs[rows], 0))[new].astype(np.uint32))
        parents.append(above[new])
        above, rows = (total - 1 + np.cumsum(new))[~ends], rows[~ends]
        total += int(new.sum())
    children = 1 + np.searchsorted(np.concatenate(parents), np.arange(total + 1))
    first = nodes[1] >> COST_BITS
    first = first[first < 1 << 16]
    roots = np.zeros(1 << 16, np.uint16)
    roots[first] = np.arange(1, len(first) + 1)
    return Trie(np.concatenate(nodes), children.astype(np.uint32), roots)
