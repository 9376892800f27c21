"""Visitors' questions: lines of a site's name, a question, and the paths of its answers, with tabs between."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.relevance.judged import Collection


def question_sets(path: Path, collections: Sequence[Collection], work: Path) -> Iterator[Collection]:
    """One judged set for each site and language of asking, written in BEIR's layout. Answers count by page."""
    groups = defaultdict(list)
    for line in path.read_text("utf-8").splitlines():
        site, text, answers = line.split("\t")
        pages = {answer.partition("#")[0] for answer in answers.split()}
        groups[site, "zh" if re.search("[一-鿿]", text) else "en"].append((text, pages))
    for (site, language), questions in groups.items():
        collection, prefix = _set_of(site, collections)
        folder = work / "questions" / f"{site}, asked in {language}"
        folder.mkdir(parents=True, exist_ok=True)
        queries = [json.dumps({"_id": f"q{number}", "text": text}) + "\n" for number, (text, _) in enumerate(questions)]
        (folder / "queries.jsonl").write_text("".join(queries))
        rows = [
            f"q{number}\t{page.removeprefix(prefix)}\t1\n"
            for number, (_, pages) in enumerate(questions)
            for page in sorted(pages)
        ]
        (folder / "qrels.tsv").write_text("".join(["query-id\tcorpus-id\tscore\n", *rows]))
        yield Collection(folder, collection.site, collection.data, "auto")


def _set_of(site: str, collections: Sequence[Collection]) -> tuple[Collection, str]:
    """The set made of the folder of that name, or of a folder in it, with the path that leads there."""
    for collection in collections:
        if collection.site and site in (parts := collection.site.parts):
            return collection, "".join(f"{part}/" for part in parts[parts.index(site) + 1 :])
    raise SystemExit(f"There are questions about {site}. Give a set as FOLDER=SITE, where SITE is or is in {site}.")
