"""python -m benchmarks.languages SET... --work FOLDER [--half tuning|held-out]

A set is a folder in BEIR's layout. If its questions have a `lang`, its pages' ids are LANGUAGE-ARTICLE-PARAGRAPH.
"""

import argparse
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.relevance.judged import Collection, Run, searchbot
from indexer import Searcher
from indexer.search.planning import Planner


class Question(NamedTuple):
    id: str
    group: str
    answers: list[str]


def questions(collection: Collection, half: str) -> Iterator[Question]:
    """Yield one half of the questions that have answers. All those on one article are in the same half."""
    judgements, name = collection.judgements(), collection.folder.name
    for line in (collection.folder / "queries.jsonl").read_text("utf-8").splitlines():
        record = json.loads(line)
        if not (answers := list(judgements.get(record["_id"], ()))):
            continue
        if "lang" in record:
            language, article, _ = answers[0].split("-")
            group, number = f"{name}, asked in {record['lang']}, answered in {language}", int(article)
        else:
            group, number = name, hashlib.sha256(record["_id"].encode()).digest()[0]
        if half == ("held-out" if number % 2 else "tuning"):
            yield Question(record["_id"], group, answers)


def reciprocal_rank(scores: dict[str, float], answers: list[str]) -> float:
    """Return 1 over the rank of the first answer among the first ten hits, which are in order, or else 0."""
    return next((1 / rank for rank, page in enumerate(list(scores)[:10], 1) if page in answers), 0.0)


def without_glosses(collection: Collection, asked: list[Question]) -> Run:
    """Search by meaning, with no glosses and no raised score for the other language. No setting does that."""
    texts = collection.queries()
    with patch.object(Planner, "_other_language", return_value=""), Searcher(collection.data) as searcher:
        return {each.id: dict(searcher.top(texts[each.id], syntax=collection.syntax)) for each in asked}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, required=True, help="keeps a data folder for each set, for later runs")
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    print("| MRR@10 | Questions | By words | With meaning, but no glosses | With meaning |\n" + "| --- " * 5 + "|")
    for folder in options.sets:
        collection = Collection(folder, None, options.work / folder.name, syntax="auto")
        if not collection.data.exists():
            collection.build(deny=None)
        searchbot("index", "--meaning", "--data", collection.data)
        asked = list(questions(collection, options.half))
        runs = [collection.run(), without_glosses(collection, asked), collection.run(meaning=True)]
        groups: dict[str, list[Question]] = defaultdict(list)
        for question in asked:
            groups[question.group].append(question)
        for group, some in sorted(groups.items()):
            scores = [mean(reciprocal_rank(run[each.id], each.answers) for each in some) for run in runs]
            print(f"| {group} | {len(some)} | {' | '.join(f'{score:.3f}' for score in scores)} |", flush=True)


if __name__ == "__main__":
    main()
