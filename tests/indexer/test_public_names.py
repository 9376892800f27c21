"""What programs may rely on. A later release may add to these, and may take nothing away."""

import dataclasses
import inspect

import indexer

SIGNATURES = {
    "__init__": "folder='data', *, compiled=True",
    "search": "query='', limit=10, offset=0, *, model='web', match='any', prefer=(), like=(), min_score=None, "
    "explain=False, literal=False, site='', category='', syntax='strict', sort='relevance', "
    "lang='', filetype='', after='', before='', passages=0, meaning=True, fields=None, groups=None",
    "top": "query, limit=10, *, model='web', match='any', literal=False, syntax='strict', meaning=True, groups=None",
    "complete": "prefix, limit=8",
    "page": "url",
    "most_linked": "limit=10",
    "warm": "*, wait=True",
    "health": "",
    "close": "",
}
FIELDS = {
    "Results": "query total total_full incomplete took_ms suggestion facets hits notices",
    "Hit": "url title snippet highlights score pagerank missing category date title_highlights explanation "
    "pinned filetype section more_sections passages matched_by noarchive",
    "SectionLink": "title url",
    "Passage": "title url text",
    "PageSection": "title url start level",
    "Notice": "code message values query syntax",
    "Facets": "category site lang filetype fields",
    "StoredPage": "url title text category date sections noarchive",
}
ERRORS = ["ConfigError", "DamagedIndexError", "FormatError", "NoIndexError", "QueryError", "UsageError"]


def test_the_public_names():
    assert sorted(indexer.__all__) == sorted([*FIELDS, *ERRORS, "LinkedPage", "SearchbotError", "Searcher"])
    assert all(issubclass(getattr(indexer, name), indexer.SearchbotError) for name in ERRORS)
    assert indexer.LinkedPage._fields == ("url", "title", "pagerank")
    for name, fields in FIELDS.items():
        assert [field.name for field in dataclasses.fields(getattr(indexer, name))] == fields.split()


def test_the_searchers_arguments():
    for name, expected in SIGNATURES.items():
        _, *parameters = inspect.signature(getattr(indexer.Searcher, name)).parameters.values()
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        assert str(bare) == f"({expected})"
