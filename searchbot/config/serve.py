"""The [serve] section."""

import re
from dataclasses import dataclass

_ORIGIN = r"https?://(?:[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:]+\])(?::\d+)?"


@dataclass(frozen=True)
class Serve:
    title: str = "Searchbot"
    public_url: str | None = None  # where visitors find the page, when a proxy is in front
    cors_origins: tuple[str, ...] = ()
    status_page: bool | None = None  # None: only for visitors on this machine
    peer_deadline: float = 2.0  # seconds that a peer has for each step of a query

    def __post_init__(self) -> None:
        if not 0 < self.peer_deadline <= 3600:
            raise ValueError("peer_deadline must be above 0 and at most 3600")
        if not self.title.strip():
            raise ValueError("title must not be empty")
        if self.public_url is not None and not re.fullmatch(rf"{_ORIGIN}(?:/[!$%(-;=@-z~]*)?", self.public_url):
            raise ValueError(f"the public URL {self.public_url} must be written like https://example.com/search/")
        for origin in self.cors_origins:
            if not re.fullmatch(rf"\*|{_ORIGIN}/?", origin):
                raise ValueError(f"the CORS origin {origin} must be * or be written like https://example.com")
