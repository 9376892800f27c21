import json

import pytest

from indexer.store.page import NoSnippet, Page, PageRecord, Section
from searchbot.archives.json_record import RecordError, from_object, to_object
from searchbot.archives.records import with_overrides

URL = "https://example.com/"
KEPT = "sections", "custom_fields", "nosnippet", "noarchive", "unavailable_after"


def imported(**record):
    return from_object({"url": URL, "text": "Tides\nUse"} | record, False, 0)


@pytest.mark.parametrize(
    "page",
    [
        Page(URL, text="潮汐\nUse", sections=(Section(0, "潮汐", ""), Section(3, "Use", ":~:text=a%2Db,-c", 7))),
        Page(URL, text="# a comment in code, which is no heading"),
        Page(URL, custom_fields=(("author", "Ann"), ("author", "Bo")), unavailable_after=1277467200),
        Page(URL, nosnippet=NoSnippet.ALL, noarchive=True),
    ],
)
def test_outlines_fields_and_directives_survive_export_and_import(page):
    again = from_object(json.loads(json.dumps(to_object(PageRecord(page), None))), False, 0).page
    assert [getattr(again, name) for name in KEPT] == [getattr(page, name) for name in KEPT]


def test_imported_markdown_gets_an_outline():
    assert [section.title for section in imported(text="# Tides\n\n## Use\nMoor.").page.sections] == ["Tides", "Use"]


def test_an_imported_section_is_made_safe():
    page = imported(sections=[{"start": 6, "title": " Use\x1b\n", "fragment": '#用 "x"'}]).page
    assert page.sections == (Section(6, "Use", "%E7%94%A8%20%22x%22", 1),)


@pytest.mark.parametrize(
    "sections",
    [
        "Use",
        ["Use"],
        [{"start": "0", "title": "Use"}],
        [{"start": 0, "title": " "}],
        [{"start": -1, "title": "Use"}],
        [{"start": 9, "title": "Use"}],
        [{"start": 0, "title": "Use", "level": 8}],
        [{"start": 0, "title": "Use", "fragment": "x" * 2001}],
        [{"start": 6, "title": "Use"}, {"start": 6, "title": "Again"}],
    ],
)
def test_an_outline_that_does_not_fit_is_refused(sections):
    with pytest.raises(RecordError, match="sections"):
        imported(sections=sections)


def test_fields_that_do_not_fit_are_passed_over_and_the_rest_outlast_parsing():
    entry = imported(text="", html="<p>Tides", fields={"year": 1984, "site": "x", "Deep": {}, "by": ["Ann", None]})
    assert with_overrides(entry.page, entry.raw).custom_fields == (("year", "1984"), ("by", "Ann"))
