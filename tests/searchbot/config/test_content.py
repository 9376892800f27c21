import pytest

from indexer.errors import ConfigError
from searchbot.config import load_config
from searchbot.config.content import Dedup, Extraction


def load(folder, text, encoding="utf-8"):
    (folder / "searchbot.toml").write_bytes(text.encode(encoding))
    return load_config(folder)


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    text = '# ours\r\n\r\n [extraction] \r\ndrop_phrases = [\r\n "广告", # a comment\r\n]\r\n[dedup]\r\nsimilarity = 1'
    config = load(tmp_path, text, "utf-8-sig")
    assert (config.extraction, config.dedup) == (Extraction(drop_phrases=("广告",)), Dedup(similarity=1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[extraction]\ntreshold = 9", "nearest known one is extraction.threshold"),
        ("thickness = 9", "nearest known one is extraction.thickness"),
        ("[extraction]\nthickness = 0", "between 1 and 100"),
        ('[extraction]\ndrop_phrases = [" "]', "empty phrase"),
        ('[dedup]\nmethod = "simhash"', "one of minhash, keywords, none"),
        ("[dedup]\nsimilarity = 70", "between 0.5 and 1"),
        ("[dedup]\nkeywords = 0", "1 or more"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, text)
