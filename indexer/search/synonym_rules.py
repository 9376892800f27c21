"""The rules of [synonyms]. A file has Solr's format:

    line  := words | words "=>" words
    words := entry ("," entry)*

A backslash escapes the next character. `#` begins a comment, at the start of a line or after a space.
"""

import re
from pathlib import Path

from indexer.config import Synonyms, check_synonyms
from indexer.errors import ConfigError
from indexer.query.synonyms import Rule

_LARGEST_FILE = 8 << 20
# With the signs that a Chinese keyboard gives.
_TOKEN = re.compile(r"\\(?P<escaped>.)|(?P<arrow>[=\uff1d][>\uff1e\u300b])|(?P<comma>[,\uff0c\u3001])|[\w ]+|.")
# In an entry, these would quietly make one phrase of two.
_WRONG_SEPARATOR = re.compile(r"\t|[;\uff1b\u2192\u21d2]|\s(?:-+>|=|= >|<=)\s")


def read_rules(synonyms: Synonyms) -> list[Rule]:
    return [Rule(group, group) for group in synonyms.groups] + [rule for path in synonyms.files for rule in _read(path)]


def _read(path: Path) -> list[Rule]:
    from indexer.plaintext import read_list  # slow to import, and most folders have no such file

    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ConfigError(f"{path} is larger than {_LARGEST_FILE >> 20} MB, the limit for a file of synonyms.")
        lines = read_list(path)
    except OSError as error:
        raise ConfigError(f"{path}, which [synonyms] names, cannot be read: {error.strerror}.") from None
    rules = []
    for number, line in lines:
        try:
            rules.append(_parse(line))
        except ValueError as error:
            raise ConfigError(f"{path}, line {number}: {error}, in {line[:60]!r}.") from None
    return rules


def _parse(line: str) -> Rule:
    if "\ufffd" in line or "\0" in line:
        raise ValueError("the text cannot be decoded, so save the file as UTF-8")
    sides = [[""]]
    for token in _TOKEN.finditer(line):
        if token.lastgroup == "arrow":
            sides.append([""])
        elif token.lastgroup == "comma":
            sides[-1].append("")
        else:
            sides[-1][-1] += token["escaped"] or token[0]
    sides = [[entry.strip() for entry in side if entry.strip()] for side in sides]
    if len(sides) > 2 or not all(sides) or any(_WRONG_SEPARATOR.search(entry) for side in sides for entry in side):
        raise ValueError('a rule is written "a, b" or "a => b"')
    check_synonyms([entry for side in sides for entry in side])
    return Rule(sides[0], sides[-1])
