from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from indexer import Searcher
from indexer.store.page import Page
from tests.corpus import index
from tests.texts import TEXTS


@settings(derandomize=True, deadline=None, database=None, max_examples=3)
@given(st.lists(TEXTS.map(lambda text: text.replace("\0", "")), min_size=10, max_size=30))
def test_any_text_finds_its_own_page_in_every_model(texts):
    with TemporaryDirectory() as scratch:
        index(Path(scratch), [Page(str(number), text=text) for number, text in enumerate(texts)])
        with Searcher(scratch, compiled=False) as searcher:
            for number, text in enumerate(texts):
                model = ("web", "bm25", "cosine", "tfidf")[number % 4]
                results = searcher.search(text, len(texts), model=model, match="all", literal=True)
                if results.total or any(letter.isascii() and letter.isalnum() for letter in text):
                    assert str(number) in [hit.url for hit in results.hits], text
                for hit in results.hits:
                    assert all(0 <= start < end <= len(hit.snippet) for start, end in hit.highlights), text
