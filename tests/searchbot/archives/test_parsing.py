import psutil

from indexer.store.page import Page, PageRecord, Raw
from searchbot.archives.parsing import parsed
from searchbot.archives.records import BadRecord, Unparsed
from searchbot.config.content import Extraction
from searchbot.crawling import parser_pool

FAULTY = """
import os, time
from searchbot.content import parser
sound = parser.parse_html
def parse_html(url, *rest):
    if url == "crash": os.abort()
    if url == "hang": time.sleep(600)
    return sound(url, *rest)
parser.parse_html = parse_html
"""


def html(name):
    return Unparsed(name, PageRecord(Page(name), Raw(f"<p>{name}".encode(), (), 0)))


def test_a_record_that_breaks_a_library_fails_alone_and_order_is_kept(monkeypatch):
    monkeypatch.setattr(parser_pool, "_PROGRAM", FAULTY + parser_pool._PROGRAM)
    records = [html("hang"), html("first"), PageRecord(Page("bare", text="second")), html("crash"), html("third")]
    outcomes = [outcome for _, (outcome,) in parsed(records, Extraction(), 2)]
    assert [each.reason if isinstance(each, BadRecord) else each.page.text for each in outcomes] == [
        "reading it took longer than 2 seconds",
        "first",
        "second",
        "it crashed the reader",
        "third",
    ]


def test_stopping_early_leaves_no_child(monkeypatch):
    monkeypatch.setattr(parser_pool, "_PROGRAM", FAULTY + parser_pool._PROGRAM)
    before = set(psutil.Process().children())
    outcomes = parsed([html("first"), *[html("hang")] * 20], Extraction(), 600)
    next(outcomes)
    assert set(psutil.Process().children()) - before
    outcomes.close()
    assert set(psutil.Process().children()) <= before
