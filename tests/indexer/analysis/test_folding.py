import numpy as np
import pytest

from indexer.analysis.analyzer import load_analyzer
from indexer.analysis.folding import CLASS_SHIFT, HAN, fold
from indexer.config import Words


@pytest.fixture(scope="module")
def analyzer():
    return load_analyzer(Words())


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("Ｃ＋＋　１２", "c++ 12"),
        ("Café Cafe\u0301 Straße Øre", "cafe cafe strasse ore"),
        ("ﬁle co\u00adoperate", "file cooperate"),
        ("軟體 乾隆 乾", "软体 干隆 干"),
        ("ｶﾞｽ か\u3099", "ガス が"),
        ("한국어", "한국어"),
        ("half \ud83d", "half ?"),
    ],
)
def test_forms_of_one_spelling_fold_together(analyzer, text, folded):
    assert analyzer.fold(text) == folded


def test_each_code_leads_back_to_its_character(analyzer):
    assert fold(analyzer.folding_table, "aﬁ\u00ad體".encode()).origins.tolist() == [0, 1, 1, 6, 9]


def test_text_that_is_not_cut_has_no_ideograph(analyzer):
    low = "".join(map(chr, range(0x2E80)))
    assert not np.any(fold(analyzer.folding_table, low.encode()).codes >> CLASS_SHIFT == HAN)
    assert analyzer.word_lengths("\u2f00") == b"\x01"  # a Kangxi radical
