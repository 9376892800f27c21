"""Reading and writing pages. The caller groups writes with `database.transaction`."""

import sqlite3
from typing import Any

import orjson
import zstandard

from indexer.ids import page_id
from indexer.pages.links import pack_links, unpack_links
from indexer.pages.page import Link, Page, Raw
from indexer.pages.page_schema import NEXT_CHANGE


class PageStore:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self._compressor = zstandard.ZstdCompressor(level=1)

    def meta(self, key: str) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def set_meta(self, key: str, value: str | bytes | int | float) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    def put(self, page: Page, raw: Raw | None = None, depth: int | None = None) -> bool:
        """Store a live page. Returns whether the index has anything new to learn from it."""
        key = page_id(page.url)
        if raw:
            row = (key, raw.status, raw.fetched, orjson.dumps(raw.headers), self._compressor.compress(raw.body))
            self.db.execute("INSERT OR REPLACE INTO raw VALUES (?, ?, ?, ?, ?)", row)
        if self.page(page.url) == page:
            return False
        self.db.execute(
            f"INSERT OR REPLACE INTO pages VALUES ({NEXT_CHANGE}, ?, 'live', ?, NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(key, self.is_removed(page.url), page.url, page.date, page.language, page.filetype, page.category),
                *(page.canonical, depth, page.summary, page.cuts),
                self._compressor.compress(page.searched_text.encode()),
            ),
        )
        self.db.execute("DELETE FROM links WHERE id = ?", (key,))
        if page.links:
            self.db.execute("INSERT INTO links VALUES (?, ?, ?)", (key, *pack_links(page.links)))
        return True

    def retire(self, url: str, redirect: str | None = None) -> None:
        """Drop a page's content: it has gone, or now redirects."""
        key = page_id(url)
        new = ("redirect", page_id(redirect)) if redirect else ("gone", None)
        old = self.db.execute("SELECT state, behind FROM pages WHERE id = ?", (key,)).fetchone()
        if old == new or (old is None and redirect is None):
            return
        self.db.execute(
            f"INSERT OR REPLACE INTO pages (change, id, state, behind, url) VALUES ({NEXT_CHANGE}, ?, ?, ?, ?)",
            (key, *new, url),
        )
        self.db.execute("DELETE FROM links WHERE id = ?", (key,))
        self.db.execute("DELETE FROM raw WHERE id = ?", (key,))

    def place(self, url: str, depth: int, category: str | None) -> None:
        """Record where the crawl now finds a page whose content is as it was."""
        self.db.execute(
            f"UPDATE pages SET depth = :depth, category = :category, "
            f"change = CASE WHEN category IS :category THEN change ELSE {NEXT_CHANGE} END "
            "WHERE id = :id AND state = 'live' AND (depth IS NOT :depth OR category IS NOT :category)",
            {"id": page_id(url), "depth": depth, "category": category},
        )

    def is_removed(self, url: str) -> bool:
        query = "SELECT 1 FROM removals WHERE url = ?1 OR (prefix AND url = substr(?1, 1, length(url)))"
        return self.db.execute(query, (url,)).fetchone() is not None

    def page(self, url: str) -> Page | None:
        row = self.db.execute(
            "SELECT fields, summary, date, language, filetype, category, canonical, cuts FROM pages "
            "WHERE id = ? AND state = 'live'",
            (page_id(url),),
        ).fetchone()
        if row is None:
            return None
        fields, *described, cuts = row
        return Page(url, *zstandard.decompress(fields).decode().split("\0"), *described, self.links(url), cuts)

    def links(self, url: str) -> tuple[Link, ...]:
        row = self.db.execute("SELECT texts FROM links WHERE id = ?", (page_id(url),)).fetchone()
        return unpack_links(row[0]) if row else ()

    def raw(self, url: str) -> Raw | None:
        row = self.db.execute("SELECT body, headers, fetched, status FROM raw WHERE id = ?", (page_id(url),)).fetchone()
        if row is None:
            return None
        body, headers, fetched, status = row
        return Raw(zstandard.decompress(body), tuple(map(tuple, orjson.loads(headers))), fetched, status)
