import io
import json
from functools import cache

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.arrayfile import ArrayFile, ArrayWriter
from indexer.meaning.tokenizer import BYTE_LEVEL, Tokenizer, tokenizer_arrays
from tests.models import tokenizer_spec

METASPACE = {"normalizer": {"type": "NFKC"}, "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"}}
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def unigram(fallback):
    tokens = [
        "<unk>",
        "<s>",
        "</s>",
        *["▁", "a", "b", "c", "茶", "ab", "▁a", "▁ab", "bc", "abc", "ca", "茶茶", "éa", "fi"],
        *BYTES[: 256 * fallback],
    ]
    vocab = [[token, -1.0 - number * 7 % 5] for number, token in enumerate(tokens)] + [["rare", -30.0]]
    model = {"type": "Unigram", "vocab": vocab, "unk_id": 0, "byte_fallback": fallback}
    return tokenizer_spec(model, {"<s>": 1, "</s>": 2}, **METASPACE)


def bpe(letters, space, model, more):
    merges = [
        pair.replace("_", space).split("+")
        for pair in ["b+c", "a+b", "_+a", "ab+c", "a+bc", "_a+b", "c+a", "_+_", "ca+b"]
    ]
    vocab = {token: n for n, token in enumerate(dict.fromkeys([*letters, *map("".join, merges), "cc"]))}
    model = {"type": "BPE", "vocab": vocab, "merges": merges} | model
    return tokenizer_spec(model, {"<s>": len(vocab), "</s>": len(vocab) + 1}, **more)


BYTE_LEVEL_SPLIT = {"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}}
SPECS = {
    "unigram": unigram(False),
    "unigram with bytes": unigram(True),
    "byte-level": bpe(BYTE_LEVEL, "Ġ", {}, BYTE_LEVEL_SPLIT),
    "byte-level without x": bpe(
        [each for each in BYTE_LEVEL if each != "x"], "Ġ", {"ignore_merges": True}, BYTE_LEVEL_SPLIT
    ),
    "bpe with unknowns": bpe(["<unk>", *"▁abc"], "▁", {"unk_token": "<unk>", "fuse_unk": True}, METASPACE),
    "bpe with bytes": bpe(["<unk>", *"▁abc", *BYTES], "▁", {"unk_token": "<unk>", "byte_fallback": True}, METASPACE),
}
PARTS = [*"aaabbccx  \t\n\0茶猫éＡﬁ▁Ġ😀", "e\u0301", "<s>", "</s>", "<unk>", "<0x41>", "abc", "'s"]


def tokenizer_of(spec, lowercase=False):
    file = io.BytesIO()
    ArrayWriter(file).finish(tokenizer_arrays(spec, lowercase))
    return Tokenizer(ArrayFile(file.getvalue(), "model"), 24)


@cache
def ours_and_the_librarys(kind):
    return tokenizer_of(SPECS[kind]), tokenizers.Tokenizer.from_str(json.dumps(SPECS[kind])).compile()


@pytest.mark.parametrize("kind", SPECS)
@settings(max_examples=120, deadline=None)
@given(text=st.lists(st.sampled_from(PARTS), max_size=30).map("".join))
def test_one_text_is_cut_as_the_whole_vocabulary_cuts_it(kind, text):
    ours, whole = ours_and_the_librarys(kind)
    expected = whole.encode(text.strip(), truncation=tokenizers.Truncation(max_length=24)).ids
    assert ours.encode_one(text) == ours.encode(text) == expected


def test_a_merge_may_cross_a_dropped_character():
    ours, whole = ours_and_the_librarys("byte-level without x")
    assert ours.encode_one("axb") == whole.encode("axb").ids == whole.encode("ab").ids


def test_one_text_does_not_load_the_whole_vocabulary_and_may_be_lowercased():
    tokenizer = tokenizer_of(SPECS["unigram"], lowercase=True)
    ids = tokenizer.encode_one("ABC")
    assert "_whole" not in vars(tokenizer)
    assert ids == tokenizer.encode("abc") != tokenizer_of(SPECS["unigram"]).encode("ABC")
