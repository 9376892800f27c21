"""Visitors' questions: lines of a site's name, a question, and the paths of its answers, with tabs between."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.relevance.judged import Collection


class QuestionSet(NamedTuple):
    collection: Collection  # in which answers count by page
    answers: dict[str, list[str]]  # of each question, with their fragments


def question_sets(path: Path, collections: Sequence[Collection], work: Path) -> Iterator[QuestionSet]:
    """One for each site and language of asking, written in BEIR's layout. Sites that were not given are left out."""
    groups: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
    for line in path.read_text("utf-8").splitlines():
        site, text, *answers = line.split("\t")
        groups[site, "zh" if re.search("[一-鿿]", text) else "en"][text] = " ".join(answers).split()
    for (site, language), questions in groups.items():
        for collection, prefix in _sets_of(site, collections):
            folder = work / "questions" / path.stem / f"{site}, asked in {language}"
            named = {text: [each.removeprefix(prefix) for each in paths] for text, paths in questions.items()}
            _write(folder, named)
            yield QuestionSet(Collection(folder, collection.site, collection.data, "auto"), named)


def _write(folder: Path, questions: dict[str, list[str]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    queries = [json.dumps({"_id": f"q{number}", "text": text}) + "\n" for number, text in enumerate(questions)]
    (folder / "queries.jsonl").write_text("".join(queries))
    rows = [
        f"q{number}\t{page}\t1\n"
        for number, answers in enumerate(questions.values())
        for page in sorted({answer.partition("#")[0] for answer in answers})
    ]
    (folder / "qrels.tsv").write_text("".join(["query-id\tcorpus-id\tscore\n", *rows]))


def _sets_of(site: str, collections: Sequence[Collection]) -> Iterator[tuple[Collection, str]]:
    """Those made of the folder of that name, or of a folder in it, with the path that leads there."""
    for collection in collections:
        if collection.site and site in (parts := collection.site.parts):
            yield collection, "".join(f"{part}/" for part in parts[parts.index(site) + 1 :])
