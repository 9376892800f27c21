from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.ragged import Strings

PIECES = st.sampled_from([b"a", b"b", b"\x01", b"\xff", b"abcdefg", b"abcdefgh"])


@settings(deadline=None, database=None)
@given(st.lists(st.lists(PIECES, max_size=5).map(b"".join), max_size=40))
def test_strings_are_ranked_as_python_sorts_them(strings):
    distinct = sorted(set(strings))
    ranks, firsts = Strings.of(strings).ranks()
    assert ranks.tolist() == [distinct.index(string) for string in strings]
    assert Strings.of(strings).take(firsts).tolist() == distinct
