import ast
import re
from pathlib import Path
from typing import get_args

import pytest

import searchbot
from indexer.errors import DamagedIndexError
from searchbot.frontier.crawldb import State
from searchbot.frontier.retirement import HeldRemoval
from searchbot.frontier.runs import RunStatus
from searchbot.reports.phrases import phrase, translate

CHINESE = re.compile("[一-鿿]")
CARRIERS = re.compile("FetchResult|(Network|Transient|HostDown|HostPaused|Login|Unreadable|UnsupportedType)Error")


def example(node):
    """A string literal, with each blank filled."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(example, node.values))
    if isinstance(node, ast.FormattedValue):
        return example(node.value.body) if isinstance(node.value, ast.IfExp) else "7"
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def test_every_reason_that_a_crawl_stores_is_translated():
    trees = [ast.parse(path.read_text()) for path in Path(searchbot.__file__).parent.rglob("*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    texts = [example(each) for call in calls if CARRIERS.fullmatch(ast.unparse(call.func)) for each in call.args]
    reasons = [text for text in texts if " " in text]
    assert "it answered HTTP 7" in reasons
    assert [reason for reason in reasons if not CHINESE.search(translate(reason, "zh"))] == []
    assert [translate(reason, "en") for reason in reasons] == reasons


def test_every_state_and_outcome_has_a_name():
    for state in set(get_args(State)) - {"new", "page", "failed"}:
        assert CHINESE.search(phrase("states", state, "zh", count=2))
    for outcome in get_args(RunStatus):
        assert CHINESE.search(phrase("outcomes", outcome, "zh"))


@pytest.mark.parametrize(
    ("message", "start"),
    [
        (HeldRemoval("a.example:81", 30, 40), "a.example:81 的 40 个页面中有 30 个消失了"),
        (DamagedIndexError("7.text is {missing}"), "索引已损坏（7.text is {missing}）"),
        ("robots.txt is unreachable, because it answered HTTP 503", "无法获取 robots.txt，因为服务器返回 HTTP 503"),
        ("disk I/O error", "disk I/O error"),
    ],
)
def test_a_message_keeps_its_particulars(message, start):
    assert translate(str(message), "zh").startswith(start)
