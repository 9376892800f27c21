"""What has become of one URL. The field names are the keys of `searchbot inspect --json`."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from indexer.analysis.urls import host_of, page_id
from indexer.index.summary import is_indexed, summarize
from indexer.store.database import connect
from indexer.store.store import PageStore
from searchbot.config.crawl import Crawl
from searchbot.frontier.blocklist import Blocklist
from searchbot.frontier.crawldb import VANISHED, UrlRecord, read_record, url_id
from searchbot.frontier.robots import read_robots
from searchbot.frontier.scope import origin_of
from searchbot.reports.phrases import phrase


@dataclass(frozen=True)
class UrlStatus:
    """Times are Unix times."""

    url: str
    state: str  # of its last fetch; else queued, cut, imported or unknown
    searchable: bool
    explanation: str
    reason: str = ""
    status: int | None = None
    redirect: str | None = None
    duplicate_of: str | None = None
    removed: bool = False
    title: str | None = None
    language: str | None = None
    category: str | None = None
    depth: int | None = None
    linked_from: str | None = None
    checked: float | None = None
    changed: float | None = None
    due: float | None = None
    failures: int = 0


def read_url_status(folder: Path, url: str, config: Crawl) -> UrlStatus:
    searchable, index = is_indexed(folder, url), summarize(folder)
    with closing(connect(folder)) as db:
        db.execute("BEGIN")
        store = PageStore(db)
        record = read_record(db, url_id(url)) or read_record(db, url_id(url, sitemap=True))
        url_status = UrlStatus(
            url, "unknown", searchable, "", removed=store.is_removed(url), duplicate_of=store.original(url)
        )
        if record:
            url_status = _with_record(db, url_status, record)
        if page := store.page(url):
            state = url_status.state if record and record.checked else "imported"
            url_status = replace(
                url_status, state=state, title=page.title, language=page.language, category=page.category
            )
        newer = "SELECT 1 FROM pages WHERE id = ? AND change > ?"
        behind = db.execute(newer, (page_id(url), index.change if index else 0)).fetchone() is not None
        sentences = _of_page(db, url_status, behind) if page else [_of_no_page(db, url_status, config)]
        if searchable and (not page or url_status.removed or url_status.duplicate_of):
            sentences.append("It leaves search at the next `searchbot index`.")
        return replace(url_status, explanation=" ".join(sentences))


def _with_record(db: sqlite3.Connection, url_status: UrlStatus, record: UrlRecord) -> UrlStatus:
    depth, cut, source = db.execute(
        "SELECT depth, cut, (SELECT url FROM urls WHERE id = source) FROM reach WHERE id = ? "
        "ORDER BY cut IS NOT NULL, depth LIMIT 1",
        (record.id,),
    ).fetchone() or (None, None, None)
    state, reason = str(record.state), record.reason
    if cut and not record.stored:
        state, reason = "cut", phrase("cuts", cut)
    elif state == "new":
        state = "queued"
    return replace(
        url_status,
        state=state,
        reason=reason,
        status=record.status,
        redirect=record.redirect,
        depth=depth,
        linked_from=source,
        checked=record.checked,
        changed=record.changed,
        due=record.due or None,
        failures=record.failures,
    )


_REMOVED = "It is kept out of search by `searchbot remove`, until that is run with --undo."


def _of_page(db: sqlite3.Connection, url_status: UrlStatus, behind: bool) -> list[str]:
    if url_status.removed:
        return [_REMOVED]
    if url_status.duplicate_of:
        sentences = [f"It is a duplicate of {url_status.duplicate_of}, which search shows in its place."]
    elif not url_status.searchable:
        sentences = ["It is stored, and not yet indexed. Run `searchbot index`."]
    else:
        sentences = ["It is searchable."] + ["A newer version awaits `searchbot index`."] * behind
    claimed = db.execute("SELECT 1 FROM reach WHERE id = ? AND reached", (page_id(url_status.url),)).fetchone()
    if url_status.state in ("failed", "refused"):
        sentences.append(f"Its last fetch failed, because {url_status.reason}, so the earlier copy is kept.")
    elif url_status.state in VANISHED or (url_status.state != "imported" and not claimed):
        held = db.execute("SELECT 1 FROM holds WHERE host = ?", (host_of(url_status.url),)).fetchone()
        waits = "is held for `searchbot crawl --confirm-removals`" if held else "awaits the end of a crawl"
        sentences.append(f"It has vanished from the site, and its removal {waits}.")
    return sentences


def _of_no_page(db: sqlite3.Connection, url_status: UrlStatus, config: Crawl) -> str:
    if url_status.removed:
        return _REMOVED
    if url_status.state == "unknown" and (host := host_of(url_status.url)):
        robots = read_robots(db, origin_of(url_status.url))
        if host in Blocklist(config):
            return "It is not fetched: its host is blocked."
        if robots and not robots.allows(url_status.url, config.user_agent):
            return "No crawled page links to it, and robots.txt forbids it."
    return {
        "unknown": "No seed, crawled page or sitemap leads to it.",
        "queued": "It is queued, and has not been fetched yet.",
        "cut": f"It is not fetched: {url_status.reason}.",
        "page": "It was purged. The next crawl stores it again.",
        "noindex": "It is marked noindex.",
        "sitemap": "It is a sitemap.",
        "index": "It is an index of sitemaps.",
        "redirect": f"It redirects to {url_status.redirect}.",
        "gone": f"It is gone: {url_status.reason}.",
        "robots": "It is not fetched: robots.txt forbids it.",
        "refused": f"It is refused: {url_status.reason}.",
        "unsupported": f"It is no page: {url_status.reason}.",
        "failed": f"It failed, because {url_status.reason}. The next crawl tries again.",
        "unlinked": "It was retired, because no seed leads to it any more.",
    }[url_status.state]
