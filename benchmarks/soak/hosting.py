"""The sites on loopback, and the ways in which they are down."""

import secrets
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TypeVar
from urllib.parse import parse_qs

from benchmarks.soak.site import Response, Site

OUTAGES = ("some pages fail", "goes down midway", "404 for every article", "503", "no robots.txt to be had")
REFUSED = "the password is refused"
USER, PASSWORD = "crawler", "Kettle-on-at-4"
_HANG_UP = Response(0)
_FORM = b'<title>Log in</title><form method="post"><input name="user"><input name="password" type="password"></form>'
_SHELL = b"""<script>fetch(location.pathname + "?body").then(answer => answer.text())
    .then(markup => { document.documentElement.innerHTML = markup })</script>"""
_Host = TypeVar("_Host", bound="Host")


class Host(ThreadingHTTPServer):
    flags = ""  # of its seed

    def __init__(self, site: Site) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.site = site
        self.begin_night(None)

    def begin_night(self, outage: str | None) -> None:
        self._outage, self.requests = outage, 0

    def respond(self, path: str, cookie: str, form: str) -> Response:
        self.requests += 1
        match self._outage:
            case "some pages fail" if zlib.crc32(f"{path}{len(self.site.articles)}".encode()) % 6 == 0:
                return Response(500)
            case "goes down midway" if self.requests > len(self.site.articles) // 10:
                return _HANG_UP
            case "404 for every article" if path.endswith(".html"):
                return Response(404)
            case "503":
                return Response(503)
            case "no robots.txt to be had" if path == "/robots.txt":
                return Response(500)
        return self.site.respond(path, self.origin)


class Intranet(Host):
    """It is behind a login form, and each session lapses after so many requests."""

    _SESSION = 15

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._sessions: dict[str, int] = {}  # by cookie, the requests left
        self.lapses = 0

    def begin_night(self, outage: str | None) -> None:
        super().begin_night(outage)
        self.refusals = 0

    def respond(self, path: str, cookie: str, form: str) -> Response:
        if path == "/login":
            if self._outage != REFUSED and parse_qs(form) == {"user": [USER], "password": [PASSWORD]}:
                self._sessions[cookie := f"session={secrets.token_hex(16)}"] = self._SESSION
                return Response(303, headers={"Location": "/", "Set-Cookie": cookie})
            self.refusals += bool(form)
            return Response(200, _FORM)
        if path != "/robots.txt":
            left = self._sessions[cookie] = self._sessions.get(cookie, -1) - 1
            self.lapses += left == -1
            if left < 0:
                return Response(302, headers={"Location": "/login"})
        return super().respond(path, cookie, form)


class Application(Host):
    """Each page is empty until its script has fetched its markup."""

    flags = "--render"

    def respond(self, path: str, cookie: str, form: str) -> Response:
        response = super().respond(path.removesuffix("?body"), cookie, form)
        return replace(response, body=_SHELL) if response.status == 200 and path.endswith(("/", ".html")) else response


class _Handler(BaseHTTPRequestHandler):
    server: Host
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # crawls are killed
            super().handle()

    def do_GET(self) -> None:
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        response = self.server.respond(self.path, self.headers.get("Cookie", ""), form)
        if response is _HANG_UP:
            self.close_connection = True
            return
        status, body = response.status, response.body
        headers = {"Content-Type": "text/html; charset=utf-8", **response.headers}
        if status == 200 and zlib.crc32(self.path.encode()) % 4:  # the other pages have no validator
            headers["ETag"] = f'"{zlib.crc32(repr(response).encode())}"'
            if self.headers["If-None-Match"] == headers["ETag"]:
                status, body = 304, b""
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


@contextmanager
def hosting(host: _Host) -> Iterator[_Host]:
    with host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()
