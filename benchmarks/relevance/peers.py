"""tantivy-py and bm25s, each with English stems and with jieba's words for Chinese."""

import re
from collections.abc import Mapping

import bm25s
import rjieba
import Stemmer
import tantivy

from benchmarks.relevance.judged import Run

Documents = Mapping[str, tuple[str, str]]


def _spaced(text: str) -> str:
    return text if text.isascii() else " ".join(rjieba.cut(text))


def tantivy_run(documents: Documents, queries: Mapping[str, str]) -> Run:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="raw")
    schema.add_text_field("text", tokenizer_name="en_stem")
    index = tantivy.Index(schema.build())
    writer = index.writer(num_threads=1)
    for name, (title, text) in documents.items():
        writer.add_document(tantivy.Document(id=name, text=_spaced(f"{title} {text}")))
    writer.commit()
    index.reload()
    searcher, run = index.searcher(), {}
    for name, text in queries.items():
        query = index.parse_query(" ".join(re.findall(r"\w+", _spaced(text).lower())), ["text"])
        run[name] = {searcher.doc(address)["id"][0]: score for score, address in searcher.search(query, 10).hits}
    return run


def bm25s_run(documents: Documents, queries: Mapping[str, str]) -> Run:
    """With its English stop list, and the title counted twice."""

    def tokens(texts: list[str]) -> object:
        options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "token_pattern": r"\w+"}
        return bm25s.tokenize(list(map(_spaced, texts)), return_ids=False, show_progress=False, **options)

    model, names = bm25s.BM25(), list(documents)
    model.index(tokens([f"{title} {title} {text}" for title, text in documents.values()]), show_progress=False)
    rows, scores = model.retrieve(tokens(list(queries.values())), k=10, show_progress=False)
    return {
        query: {names[row]: float(score) for row, score in zip(found, their_scores, strict=True)}
        for query, found, their_scores in zip(queries, rows, scores, strict=True)
    }
