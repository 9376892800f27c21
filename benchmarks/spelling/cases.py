"""Queries and the offers that they deserve, from codespell's list and a site's own text."""

import json
import re
import zlib
from collections import Counter, defaultdict
from importlib.resources import files
from pathlib import Path
from random import Random

from indexer import Searcher

Cases = list[tuple[str, set[str]]]  # a query, and the right offers: none if it is well spelt

_WORD = re.compile(r"[a-z]+")
_PAIR = re.compile(r"\b(?=([a-z]{4,}) ([a-z]+)\b)")


def part_of(text: str) -> str:
    return ("tune", "test")[zlib.crc32(text.encode()) % 2]


def misspellings() -> dict[str, set[str]]:
    lines = (files("codespell_lib") / "data" / "dictionary.txt").read_text("utf-8").splitlines()
    pairs = (line.split("->") for line in lines)
    found = {typed: set(filter(_WORD.fullmatch, map(str.strip, meant.split(",")))) for typed, meant in pairs}
    return {typed: meant for typed, meant in found.items() if meant and _WORD.fullmatch(typed)}


def site_cases(searcher: Searcher, part: str, size: int) -> dict[str, Cases]:
    """The parts are split by the word that was meant, so no word is both tuned on and tested."""
    pages = (searcher.page(each.url) for each in searcher.most_linked(10_000))
    texts = [f"{page.title}\n{page.text}".lower() for page in pages if page]
    words = Counter(word for text in texts for word in set(_WORD.findall(text)))
    listed = {typed: meant for typed, meant in misspellings().items() if part_of(min(meant)) == part}
    slips = defaultdict(list)
    for typed, meant in listed.items():
        for word in sorted(meant & words.keys()):
            slips[word].append(typed)
    pairs = {pair for text in texts for pair in _PAIR.findall(text) if pair[1] in slips}
    lacked = {word for meant in listed.values() for word in meant if part_of(word) == part} - words.keys()
    random = Random(0)

    def sample(texts: set[str]) -> list[str]:
        return random.sample(sorted(texts), min(size, len(texts)))

    in_pairs = [pair.split() for pair in sample(set(map(" ".join, pairs)))]
    before = {second: first for first, second in random.sample(sorted(pairs), len(pairs))}
    misspelt = sample({typed for each in slips.values() for typed in each})
    placed = [(before[min(seen)], typed) for typed in misspelt if (seen := listed[typed] & before.keys())]
    sets: dict[str, Cases] = {
        "Misspelt word": [(typed, listed[typed]) for typed in misspelt],
        "The same, after a word": [(f"{a} {b}", {f"{a} {meant}" for meant in listed[b]}) for a, b in placed],
        "Slip in running text": [(f"{a} {random.choice(slips[b])}", {f"{a} {b}"}) for a, b in in_pairs],
        "Word that the site lacks": [(word, set()) for word in sample(lacked)],
        "Word that one page has": [
            (word, set()) for word in sample({w for w in slips if words[w] == 1 and part_of(w) == part})
        ],
    }
    strangers = zip(in_pairs, sets["Word that the site lacks"], strict=False)
    return sets | {"A word, and one that the site lacks": [(f"{a} {b}", set()) for (a, _), (b, _) in strangers]}


def well_spelt(path: Path, site: str, part: str) -> Cases:
    """From BEIR's queries.jsonl, a TSV of site and query, or a query a line."""
    lines = path.read_text("utf-8").splitlines()
    if path.suffix == ".jsonl":
        lines = [json.loads(line)["text"] for line in lines]
    elif path.suffix == ".tsv":
        lines = [line.split("\t")[1] for line in lines if site.startswith(line.split("\t")[0])]
    return [(line, set()) for line in lines if part_of(line) == part]
