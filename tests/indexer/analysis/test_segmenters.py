from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from indexer.analysis.analyzer import load_analyzer
from indexer.analysis.folding import CLASS_SHIFT, HAN, fold
from indexer.config import Words
from indexer.kernels import Kernel
from tests.documents import CHINESE

METHODS = ["fmm", "mmseg", "unigram"]
TEXTS = st.text(st.one_of(st.sampled_from(CHINESE + "第三十万多年1.5%,_' aT恤體ｶﾞ㍿\n"), st.characters(codec="utf-8")))


@cache
def analyzer():
    return load_analyzer(Words())


@pytest.mark.parametrize(
    ("method", "words"),
    [("fmm", "研究生 命 起源"), ("mmseg", "研究 生命 起源"), ("unigram", "研究 生命 起源")],
)
def test_only_forward_matching_is_greedy(method, words):
    assert analyzer().split("研究生命起源", method) == words.split()


@pytest.mark.parametrize(
    "words",
    [
        "2024 年 3 月 5 日 发布",
        "增长 3.5% ， 达到 1,200万 元",
        "第二十三 届 会议",
        "升级 到 2.14.3 版本",
        "设置 max_idle_time 参数",
        "一 件 T恤",
        "軟體 的 套件 很 實用",
        "使用 ＰＹＴＨＯＮ 语言",
    ],
)
def test_numbers_dates_and_mixed_scripts_are_cut_and_come_back_as_typed(words):
    assert analyzer().split(words.replace(" ", "")) == words.split()


def test_a_name_that_the_dictionary_lacks_is_one_word():
    assert analyzer().split("导演布罗涅茨基说") == ["导演", "布罗涅茨基", "说"]


def test_a_word_longer_than_a_byte_can_count_is_never_stored():
    assert sum(analyzer().word_lengths("一" * 1000)) == 1000


@pytest.mark.parametrize("method", METHODS)
@settings(deadline=None, max_examples=50)
@given(text=TEXTS)
@example(text="\u00ad")
def test_cutting_loses_and_adds_nothing(method, text):
    assert "".join(analyzer().split(text, method)) == "".join(text.split())


@settings(deadline=None, max_examples=50)
@given(TEXTS)
def test_the_stored_lengths_cover_every_ideograph(text):
    codes = fold(analyzer().folding_table, text.encode()).codes
    assert sum(analyzer().word_lengths(text)) == np.count_nonzero(codes >> CLASS_SHIFT == HAN)


def test_compiled_and_interpreted_forms_agree(monkeypatch):
    text = CHINESE + "第三十多届T恤 1,000.5万 don't ｶﾞｽ 斯特拉科夫𠀀㍿"
    results = []
    for compiled in (False, True):
        monkeypatch.setattr(Kernel, "sized", lambda self, steps, compiled=compiled: self.form(compiled))
        results.append([analyzer().word_lengths(text), *(analyzer().split(text, method) for method in METHODS)])
    assert all(one == other for one, other in pairwise(results))
