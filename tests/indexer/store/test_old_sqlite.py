import ast
import re
import sqlite3
from pathlib import Path

import pytest

from indexer.errors import SearchbotError
from indexer.store.database import connect

ROOT = Path(__file__).parents[3]
# What SQLite has gained since 3.34, as far as a pattern can tell it.
NEWER = re.compile(
    r"\bRETURNING\b|ON CONFLICT\s+DO UPDATE|ON CONFLICT.*ON CONFLICT|\bMATERIALIZED\b|DROP COLUMN|\bSTRICT\b"
    r"|->>|-> ?'\$"
    r"|(RIGHT|FULL)( OUTER)? JOIN|IS (NOT )?DISTINCT FROM|(?i:pragma.table_list)|\w_concat\([^()]*ORDER BY"
    r"|\b(unixepoch|timediff|format|unhex|octet_length|concat|concat_ws|string_agg|if|unistr|jsonb\w*|json_pretty"
    r"|json_error_position|sign|ceil|ceiling|floor|trunc|exp|ln|log|log2|log10|mod|pi|pow|power|sqrt)\(",
    re.DOTALL,
)


def strings(source):
    nodes = ast.walk(ast.parse(source))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM t RETURNING id",
        "INSERT INTO t VALUES (1) ON CONFLICT\n DO UPDATE SET a = 1",
        "SELECT options ->> 'depth' FROM t",
        "SELECT unixepoch(), 1",
    ],
)
def test_newer_syntax_is_recognised(statement):
    assert NEWER.search(statement)


def test_no_statement_is_newer_than_sqlite_3_34():
    paths = [path for package in ("indexer", "searchbot") for path in (ROOT / package).rglob("*.py")]
    texts = [(path.name, text) for path in paths for text in strings(path.read_text())]
    statements = [(name, text) for name, text in texts if re.search(r"\b[A-Z]{4,}\b", text)]
    assert any("ON CONFLICT" in text for _, text in statements)
    assert [(name, found[0]) for name, text in statements if (found := NEWER.search(text))] == []


def test_an_older_sqlite_is_refused_with_the_version_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 33, 0))
    with pytest.raises(SearchbotError, match=r"needs SQLite 3\.34 or later"):
        connect(tmp_path, create=True)
    assert list(tmp_path.iterdir()) == []
