"""How `auto` reads what people type, and what it says of that."""

import pytest

from indexer import QueryError
from indexer.query.limits import LONGEST_QUERY
from indexer.store.page import Page
from tests.indexer.search.test_matching import found

MANUAL = {
    "venv": "Run python -m venv to make a virtual environment",
    "server": "Serve a folder with python3 -m http.server",
    "python": "Python is a language, and python3 is its command",
    "dump": "pg_dump -Fc writes an archive",
    "restore": "Restore what pg_dump wrote",
    "dpkg": "Install a package with dpkg -i",
    "apt": "apt calls dpkg",
    "find": "Look for a file with find . -name pattern",
    "locate": "A faster way to find things",
    "create": "CREATE TABLE IF NOT EXISTS makes a table once",
    "drop": "If you create a table you can drop it",
    "compare": "a IS NOT DISTINCT FROM b treats null as a value",
    "select": "Select distinct rows, as is usual, distinct by name",
    "replace": "CREATE OR REPLACE keeps the grants",
    "login": 'FATAL: password authentication failed for user "someone"',
    "tar": "Unpack it with tar xzf archive",
    "php": "A site in PHP",
    "site": "A site of files",
    "loose": "Loose tea in a pot",
    "bag": "A tea bag in a cup",
}


def read(searcher, query, **options):
    results = searcher.search(query, syntax="auto", **options)
    return [hit.url for hit in results.hits], [notice.code for notice in results.notices]


def test_options_and_the_capitals_of_sql_are_words(searcher_of):
    searcher = searcher_of(**MANUAL)
    first = {
        "python -m venv": "venv",
        "python3 -m http.server": "server",
        "pg_dump -Fc": "dump",
        "dpkg -i": "dpkg",
        "dpkg --force -install": "dpkg",
        "find -name": "find",
        "tar -xzf": "tar",
        "tar -cjf": "tar",
        "tar -it": "tar",
        "CREATE TABLE IF NOT EXISTS": "create",
        "IS NOT DISTINCT FROM": "compare",
        "CREATE OR REPLACE": "replace",
    }
    for query, page in first.items():
        urls, notices = read(searcher, query)
        assert (urls[0], notices) == (page, ["read_as_words"]), query
    [notice] = searcher.search("python -m venv", syntax="auto").notices
    assert "venv" not in found(searcher, notice.query, syntax=notice.syntax)
    assert "venv" not in found(searcher, "python -m venv"), "a program keeps the strict reading"


def test_a_meant_exclusion_stands_and_offers_the_other_reading(searcher_of):
    searcher = searcher_of(**MANUAL)
    for query in ("tea -bag", "tea NOT bag", "TEA NOT BAG", 'tea -"tea bag"', "tea AND NOT (bag OR cup)"):
        results = searcher.search(query, syntax="auto")
        [notice] = results.notices
        assert ([hit.url for hit in results.hits], notice.code) == (["loose"], "excluded"), query
        assert "bag" in notice.message.lower()
        assert "bag" in found(searcher, notice.query, syntax=notice.syntax), query
    assert read(searcher, "site -php") == (["site"], ["excluded"])
    assert searcher.search("tea -bag -site:a.test").notices[0].query == "tea bag -site:a.test"
    assert read(searcher, "-tea")[1] == ["excluded"]
    assert read(searcher, "tea -site:example.com")[1] == read(searcher, "tea OR dpkg")[1] == []


def test_a_pasted_message_is_found_whatever_name_it_quotes(searcher_of):
    message = 'FATAL: password authentication failed for user "alice"'
    for others in ({}, {"story": "Alice is a user"}):
        urls, notices = read(searcher_of(**MANUAL, **others), message)
        assert (urls[0], notices) == ("login", ["quotes_ignored"])


def test_broken_syntax_is_text(searcher_of):
    searcher = searcher_of(**MANUAL)
    for query in ("tea AND (pot", "tea OR OR pot", "tea pot after:2024-13-01", "pot " + "tea* " * 40):
        urls, notices = read(searcher, query)
        assert ("loose" in urls[:2], notices) == (True, ["read_as_text"]), query
        with pytest.raises(QueryError):
            searcher.search(query)
    assert read(searcher, "pot" + " " * LONGEST_QUERY + "cup") == (["loose"], ["shortened"])
    [notice] = searcher.search('"tea bag', syntax="auto").notices
    assert (notice.code, found(searcher, notice.query)) == ("unclosed_quote", "bag")
    assert read(searcher, '15" pot')[1] == []


def test_a_query_that_finds_nothing_is_relaxed_until_it_does(searcher_of):
    searcher = searcher_of(**MANUAL)
    assert read(searcher, '"pot tea"', match="all") == (["loose"], ["relaxed_phrases"])
    assert read(searcher, '"pot zzzzzz"', match="all") == (["loose"], ["relaxed_words"])
    assert read(searcher, "+pot +zzzzzz") == read(searcher, "pot AND zzzzzz") == (["loose"], ["relaxed_words"])
    assert read(searcher, "tea AND zzzzzz NOT bag") == (["loose"], ["excluded", "relaxed_words"])
    assert read(searcher, "+pot +zzzzzz filetype:pdf") == read(searcher, '"zzzzzz qqqqqq"') == ([], [])
    assert read(searcher, "pot", offset=5) == ([], [])
    assert found(searcher, '"pot tea"') == ""


def test_a_sure_offer_is_shown_for_a_query_with_no_hits(searcher_of):
    searcher = searcher_of(**MANUAL, more="The environment of a process", again="An environment variable")
    results = searcher.search("enviroment", syntax="auto")
    [notice] = results.notices
    assert (results.total, results.suggestion, notice.values["shown"]) == (3, None, "environment")
    as_typed = searcher.search(notice.query, syntax=notice.syntax)
    assert (as_typed.total, as_typed.suggestion) == (0, "environment")


def test_stop_words_count_where_they_carry_the_query(searcher_of):
    searcher = searcher_of(
        event="The event loop runs until the loop stops",
        loop="A for loop goes over a list of things",
        simple="Each statement ends a statement list",
        context="The with statement closes a file at the end",
        negation="It is true that not all is not lost",
        apart="Not that it is, is it not, is so",
        yields="Use yield from to hand over to another one",
        crop="The yield of a crop, and its yield per acre",
    )
    first = {"for loop": "loop", "with statement": "context", "is not": "negation", "yield from": "yields"}
    for query, page in (first | {"the loop": "event"}).items():
        assert read(searcher, query)[0][0] == page, query
    hit = searcher.search("for loop").hits[0]
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["for loop"]


def test_a_long_reference_page_is_found_by_one_of_its_many_headings(searcher_of):
    headings = [f"function{number}(argument)" for number in range(60)] + ["open(file, mode)", "__init__(self)"]
    text = " ".join(f"{heading} Does one thing, and returns its result." for heading in headings)
    searcher = searcher_of(
        Page("reference", text=text, headings="\n".join(headings)),
        *(Page(f"other{n}", text=f"Some file that you may open, with __init__. {'Words. ' * 200}") for n in range(6)),
    )
    assert read(searcher, "open file")[0][0] == read(searcher, "__init__")[0][0] == "reference"


def test_sorting_by_date_keeps_a_typed_or(searcher_of):
    searcher = searcher_of(both="tea and coffee", one="tea")
    assert found(searcher, "tea coffee", sort="date") == "both"
    assert found(searcher, "tea OR coffee", sort="date") == "both one"
