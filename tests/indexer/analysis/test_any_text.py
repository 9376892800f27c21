import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.analysis import tokens
from indexer.analysis.analyzer import load_analyzer
from indexer.analysis.folding import CLASS_SHIFT, SEPARATOR, fold
from indexer.config import Words
from indexer.kernels import Kernel
from tests.texts import TEXTS

ANALYSIS = load_analyzer(Words())
SCAN = Kernel(tokens.scan_into)


def scanned(codes, cuts, compiled):
    out = tokens.room_for(len(codes))
    stretch = tokens.ScanState(0, len(codes), 0, 0)
    count, _, _ = SCAN.form(compiled)(codes, stretch, np.frombuffer(cuts, np.uint8), out)
    return list(zip(*(column[:count].tolist() for column in out), strict=True))


@settings(deadline=None, database=None)
@given(TEXTS, st.none() | st.binary(max_size=8))
def test_each_letter_is_in_one_part_or_character_however_the_text_was_cut(text, cuts):
    codes = fold(ANALYSIS.folding_table, text.encode()).codes
    cuts = ANALYSIS.word_lengths_of_codes(codes) if cuts is None else cuts
    found = scanned(codes, cuts, compiled=True)
    assert found == scanned(codes, cuts, compiled=False)
    assert all(0 <= start < end <= len(codes) for _, start, end, _ in found)
    units = [token for token in found if token[0] in (tokens.PART, tokens.CHARACTER)]
    assert [position for *_, position in units] == list(range(len(units)))
    letters = np.flatnonzero(codes >> CLASS_SHIFT != SEPARATOR).tolist()
    assert [at for _, start, end, _ in units for at in range(start, end) if at in letters] == letters
