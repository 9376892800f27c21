"""robots.txt files (RFC 9309), as the store keeps them."""

import math
import re
import sqlite3
import time
from dataclasses import astuple, dataclass
from functools import lru_cache

from protego import Protego

from indexer.analysis.canonical import canonical

MAX_BYTES = 500 * 1024  # the least that a crawler must parse
LIFETIME = 24 * 3600


@dataclass(frozen=True)
class Robots:
    origin: str
    run: int
    fetched: float
    status: int
    body: bytes  # empty where the site has none

    def is_fresh(self, start_run: int) -> bool:
        """Whether a crawl that began in `start_run` may use this copy. A new crawl always asks again."""
        return self.run >= start_run and 0 <= time.time() - self.fetched < LIFETIME

    def allows(self, url: str, user_agent: str) -> bool:
        return _parse(self.body).can_fetch(url, _product(user_agent))

    def crawl_delay(self, user_agent: str) -> float:
        delay = _parse(self.body).crawl_delay(_product(user_agent)) or 0
        return max(delay, 0) if math.isfinite(delay) else 0

    def sitemaps(self) -> list[str]:
        return [url for named in _parse(self.body).sitemaps if (url := canonical(named, self.origin))]


def read_robots(db: sqlite3.Connection, origin: str) -> Robots | None:
    row = db.execute("SELECT origin, run, fetched, status, body FROM robots WHERE origin = ?", (origin,)).fetchone()
    return Robots(*row) if row else None


def write_robots(db: sqlite3.Connection, robots: Robots) -> None:
    db.execute("REPLACE INTO robots VALUES (?, ?, ?, ?, ?)", astuple(robots))


@lru_cache(maxsize=256)
def _parse(body: bytes) -> Protego:
    if len(body) >= MAX_BYTES:  # drop the truncated last line, which would be a different rule
        body = body[: max(body.rfind(b"\n"), body.rfind(b"\r"), 0)]
    return Protego.parse(body.decode("utf-8-sig", errors="replace"))


def _product(user_agent: str) -> str:
    """`Searchbot`, of both `Searchbot/1.0` and `Mozilla/5.0 (compatible; Searchbot/1.0)`."""
    return re.split(r"[/\s;()]", user_agent.rpartition("compatible;")[2].strip())[0]
