"""Text for Hypothesis that is dense in what folding and tokenizing treat specially."""

from hypothesis import strategies as st

from tests.corpus import WORDS

_SPECIAL = [*"._+#- \n'aZ9中", "__", "++", ".net", "ﷺ", "㍿", "ｶﾞ", "\u3099", "\u00ad", "İ", "ß", "½", "검", "𠀀", "😀"]
TEXTS = st.lists(st.sampled_from([*WORDS[:22], *_SPECIAL]) | st.text(max_size=3), max_size=20).map("".join)
