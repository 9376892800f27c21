import io
import itertools
from random import Random

import numpy as np
import pytest

from indexer.arrayfile import ArrayFile, ArrayWriter
from indexer.index.lexicon import ENTRY, Lexicon, LexiconWriter
from indexer.ragged import Strings


def random_key(random):
    return b"A" + b"".join(random.choices([b"a", b"b", b"\xe8", b"c" * 30], k=random.randint(0, 7)))


def random_lexicon(random, size, compiled):
    """Written in uneven portions, as merging writes it, so that some blocks are short."""
    keys = sorted({random_key(random) for _ in range(size)})
    writer, table, posting, position = LexiconWriter(), {}, 0, 0
    edges = sorted({0, len(keys), *(random.randint(0, len(keys)) for _ in range(size // 20))})
    for start, stop in itertools.pairwise(edges):
        for key in keys[start:stop]:
            ends = posting + (1 << random.randrange(40)), position + random.randrange(300)
            table[key] = [1 << random.randrange(30), posting, ends[0], position, ends[1], random.randrange(2)]
            posting, position = ends
        writer.add(Strings.of(keys[start:stop]), np.array([table[key] for key in keys[start:stop]]))
        posting, position = posting + 7, position + 9
    file = io.BytesIO()
    ArrayWriter(file).finish(writer.arrays())
    return Lexicon(ArrayFile(file.getvalue(), "lexicon"), compiled), table


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("size", [0, 1, 40, 1000])
def test_a_lexicon_answers_as_a_sorted_dict(size, compiled):
    random = Random(size)
    lexicon, table = random_lexicon(random, size, compiled)
    probes = [*table, b"\x01", b"\xff", *(random_key(random) for _ in range(300))]
    assert lexicon.find(probes).tolist() == [table.get(key, [0] * ENTRY) for key in probes]
    assert lexicon.find([]).shape == (0, ENTRY)
    for low, high in [(b"\x01", b"\xff"), *(sorted(random.choices(probes, k=2)) for _ in range(100))]:
        keys, entries = lexicon.between(low, high)
        expected = {key: entry for key, entry in table.items() if low <= key < high}
        assert (keys.tolist(), entries.tolist()) == (list(expected), list(expected.values()))
        assert len(expected) - 64 <= lexicon.at_least(low, high) <= len(expected)
