"""The documents and queries that both engines get."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import orjson

from benchmarks.speed.timing import searchbot

Document = tuple[str, str]  # id and text

_SAMPLED_QUERIES = 600


def read(path: Path) -> Iterator[Document]:
    with path.open("rb") as file:
        for record in map(orjson.loads, file):
            yield record.get("_id") or record["url"], f"{record.get('title') or ''}\n{record['text']}".strip()


def write(path: Path, documents: Iterable[Document]) -> Path:
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        file.writelines(orjson.dumps({"_id": name, "text": text}) + b"\n" for name, text in documents)
    return draft.replace(path)


def prepare(source: Path, path: Path, copies: int) -> None:
    """`source` is JSON Lines, or a folder of pages whose main text is then extracted once for both engines."""
    with TemporaryDirectory(dir=path.parent) as scratch:
        if source.is_dir():
            searchbot("import", Path(scratch), source, "--no-dedup", "--base-url", "http://localhost/")
            source = Path(scratch, "pages.jsonl")
            searchbot("export", Path(scratch), output=source)
        write(path, ((name + f"~{n}" * (n > 0), text) for n in range(copies) for name, text in read(source) if text))


def edited(corpus: Path, every: int) -> Iterator[Document]:
    return ((name, f"{text} revised") for name, text in itertools.islice(read(corpus), 0, None, every))


def read_queries(paths: Sequence[Path]) -> list[str]:
    """Bare lower-case words, which neither engine takes for operators."""
    lines = (line for path in paths for line in path.read_text(encoding="utf-8").lower().splitlines())
    return [query for line in lines if (query := " ".join(re.findall(r"\w+", line)))]


def chinese_queries(corpus: Path) -> list[str]:
    """Runs of two to four words from the documents, unspaced, as they are typed."""
    import rjieba

    random = Random(0)
    clauses = sorted({clause for _, text in read(corpus) for clause in re.findall("[一-鿿]{6,}", text)})
    if not clauses:
        raise SystemExit("The corpus has no Chinese to draw queries from. Pass --queries.")
    queries = []
    for clause in random.choices(clauses, k=_SAMPLED_QUERIES):
        words, length = rjieba.cut(clause), random.randint(2, 4)
        start = random.randint(0, max(len(words) - length, 0))
        queries.append("".join(words[start : start + length]))
    return queries
