import math

from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.analysis.trie import COST_UNIT, cost_of, make_trie

WORDS = st.text("ab一二三四五𠀀", min_size=1, max_size=4)


@settings(deadline=None, max_examples=30)
@given(st.dictionaries(WORDS, st.integers(1, 1000), min_size=1, max_size=60), st.lists(WORDS))
def test_the_trie_answers_as_a_dict_does(counts, others):
    trie, total = make_trie(counts), sum(counts.values())
    for word in [*counts, *others, *(word[:-1] for word in counts)]:
        expected = max(round(-math.log(counts[word] / total) * COST_UNIT), 1) if word in counts else 0
        assert cost_of(trie, word) == expected
