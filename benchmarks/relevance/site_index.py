"""python -m benchmarks.relevance.site_index INDEX FOLDER

Make a judged set of a manual's own index: each entry is a query, and the pages that it names are its answers.
INDEX is DocBook's bookindex.html or LibreOffice's bookmarks.js.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

import lxml.html

_QUERIES = 500
_BOOKMARK = re.compile(r'url:"([^/"]*)/([^?"]*)[^"]*", app:"\w+", text:"([^"]*)"')


def _docbook(path: Path) -> Iterator[tuple[str, str]]:
    for link in lxml.html.parse(path).xpath('//dt/a[@class="indexterm"]'):
        terms = link.xpath("ancestor::dd[1]/preceding-sibling::dt[1] | parent::dt")
        yield " ".join((term.text or "").strip(", \n") for term in terms), link.get("href").partition("#")[0]


def _bookmarks(path: Path) -> Iterator[tuple[str, str]]:
    for language, page, text in _BOOKMARK.findall(path.read_text("utf-8")):
        untranslated = text.isascii() and not language.startswith("en")
        if (path.parent / page).exists() and not untranslated:
            yield text.replace(" -- ", " "), page


def main(index: Path, folder: Path) -> None:
    answers = defaultdict(set)
    for text, page in (_bookmarks if index.suffix == ".js" else _docbook)(index):
        answers[text].add(page)
    texts = list(enumerate(Random(0).sample(sorted(answers), min(_QUERIES, len(answers)))))
    folder.mkdir(parents=True, exist_ok=True)
    queries = [json.dumps({"_id": f"q{number}", "text": text}) + "\n" for number, text in texts]
    (folder / "queries.jsonl").write_text("".join(queries))
    rows = [f"q{number}\t{page}\t1\n" for number, text in texts for page in sorted(answers[text])]
    (folder / "qrels.tsv").write_text("".join(["query-id\tcorpus-id\tscore\n", *rows]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
