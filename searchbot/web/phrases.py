"""Every word of the interface, in each of its languages. The words themselves are in phrases.toml."""

import tomllib
from pathlib import Path

LANGUAGES = ("en", "zh")

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def phrase(language: str, key: str, /, **values: object) -> str:
    """The phrase with its blanks filled. `KEY_one`, where there is one, stands in when `count` is 1."""
    if values.get("count") == 1 and f"{key}_one" in _TABLE:
        key += "_one"
    wording: str = _TABLE[key][LANGUAGES.index(language)]
    return wording.format(**values)
