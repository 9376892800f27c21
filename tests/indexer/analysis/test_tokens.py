import pytest

from indexer.analysis import tokens
from indexer.analysis.analyzer import load_analyzer
from indexer.analysis.folding import fold, text_of
from indexer.config import Words


def scanned(text, *kinds):
    analyzer = load_analyzer(Words())
    codes = fold(analyzer.folding_table, text.encode()).codes
    found = zip(*tokens.scan(codes, analyzer.word_lengths_of_codes(codes)), strict=True)
    return " ".join(f"{text_of(codes[start:end])}@{at}" for kind, start, end, at in found if kind in kinds)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++, C# and a#b", "c++@0 c#@1 and@2 a@3 b@4"),
        ("ASP.NET", "asp@0 net@1 .net@1 asp.net@0"),
        ("v 2.14.3.", "v@0 2@1 14@2 3@3 2.14.3@1"),
        ("__init__ x", "init@0 __init__@0 x@1"),
        ("XMLHttpRequest", "xmlhttprequest@0 xml@0 http@0 request@0"),
        ("Ｐｙｔｈｏｎ３", "python3@0 python@0"),
    ],
)
def test_identifiers_come_whole_and_in_parts(text, expected):
    assert scanned(text, tokens.PART, tokens.SUBWORD, tokens.IDENTIFIER_TOKEN) == expected


def test_pairs_and_words_stand_at_their_first_character():
    assert scanned("用Go写爬虫", tokens.PART, tokens.CHARACTER) == "用@0 go@1 写@2 爬@3 虫@4"
    assert scanned("用Go写爬虫", tokens.BIGRAM) == "写爬@2 爬虫@3"
    assert scanned("用Go写爬虫", tokens.CJK_WORD_TOKEN) == "用@0 写@2 爬虫@3"
    assert scanned("タワー 검색", tokens.BIGRAM) == "タワ@0 ワー@1 검색@3"
