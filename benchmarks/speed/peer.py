"""tantivy-py, with positions, stored text and one writer thread. Run as a module, it builds its index."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tantivy

from benchmarks.speed.corpora import read

# Four times its default, which spares it merges, and about what Searchbot takes.
_HEAP_BYTES = 512_000_000


def _cutter(chinese: bool) -> Callable[[str], str]:
    if not chinese:
        return str
    import rjieba

    return lambda text: " ".join(rjieba.cut(text))


def build(corpus: Path, folder: Path, chinese: bool) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
    schema.add_text_field("text", stored=True, tokenizer_name="en_stem", index_option="position")
    folder.mkdir()
    writer = tantivy.Index(schema.build(), str(folder)).writer(_HEAP_BYTES, num_threads=1)
    cut = _cutter(chinese)
    for name, text in read(corpus):
        document = tantivy.Document()
        document.add_text("id", name)
        document.add_text("text", cut(text))
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


class Peer:
    def __init__(self, folder: Path, chinese: bool) -> None:
        self._index = tantivy.Index.open(str(folder))
        self._schema, self._searcher = self._index.schema, self._index.searcher()
        self._cut = _cutter(chinese)

    def top(self, text: str, match: str) -> list[tuple[float, Any]]:
        """Scores and addresses. Unlike Searchbot, it is not made to look up the hits' ids."""
        hits: list[tuple[float, Any]] = self._searcher.search(self._parse(text, match), 10, count=False).hits
        return hits

    def name(self, address: Any) -> str:
        return str(self._searcher.doc(address)["id"][0])

    def search(self, text: str) -> tuple[int, list[tuple[str, str, Any]]]:
        query = self._parse(text, "any")
        result = self._searcher.search(query, 10, count=True)
        generator = tantivy.SnippetGenerator.create(self._searcher, query, self._schema, "text")
        hits = []
        for _, address in result.hits:
            document = self._searcher.doc(address)
            snippet = generator.snippet_from_doc(document)
            hits.append((document["id"][0], snippet.fragment(), snippet.highlighted()))
        return result.count, hits

    def _parse(self, text: str, match: str) -> Any:
        return self._index.parse_query(self._cut(text), ["text"], conjunction_by_default=match == "all")


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3] == "True")
