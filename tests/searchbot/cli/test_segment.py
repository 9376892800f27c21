import io

import pytest

from tests.crawls import Folder


@pytest.fixture
def segment(tmp_path, monkeypatch):
    def run(data, *options, expect=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        return Folder(tmp_path).run("segment", *options, expect=expect)

    return run


def test_each_line_in_gives_a_line_out_with_words_as_typed(segment):
    assert segment("\ufeff研究生命  起源\r\n\r\n學習Ｐython。".encode()).out == "研究 生命 起源\n\n學習 Ｐython 。\n"


def test_the_method_can_be_chosen(segment):
    assert segment("研究生命\n".encode(), "--method", "fmm").out == "研究生 命\n"


def test_no_input_gives_no_output(segment):
    assert segment(b"").out == ""


def test_another_encoding_is_named_with_its_line(segment):
    assert "Line 2 is not UTF-8" in segment("one\n中文".encode("gbk"), expect=1).err
