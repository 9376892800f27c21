"""The site on loopback, and the ways in which it is down."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.soak.site import Response, Site

OUTAGES = ("some pages fail", "goes down midway", "404 for every article", "503", "no robots.txt to be had")
_HANG_UP = Response(0)


class Host(ThreadingHTTPServer):
    def __init__(self, site: Site) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self._site = site
        self.begin_night(None)

    def begin_night(self, outage: str | None) -> None:
        self._outage, self.requests = outage, 0

    def respond(self, path: str) -> Response:
        self.requests += 1
        match self._outage:
            case "some pages fail" if zlib.crc32(f"{path}{len(self._site.articles)}".encode()) % 6 == 0:
                return Response(500)
            case "goes down midway" if self.requests > len(self._site.articles) // 10:
                return _HANG_UP
            case "404 for every article" if path.endswith(".html"):
                return Response(404)
            case "503":
                return Response(503)
            case "no robots.txt to be had" if path == "/robots.txt":
                return Response(500)
        return self._site.respond(path, self.origin)


class _Handler(BaseHTTPRequestHandler):
    server: Host
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # crawls are killed
            super().handle()

    def do_GET(self) -> None:
        response = self.server.respond(self.path)
        if response is _HANG_UP:
            self.close_connection = True
            return
        status, body = response.status, response.body.encode()
        headers = {"Content-Type": "text/html; charset=utf-8"}
        if response.location:
            headers["Location"] = response.location
        if status == 200 and zlib.crc32(self.path.encode()) % 4:  # the other pages have no validator
            headers["ETag"] = f'"{zlib.crc32(body)}"'
            if self.headers["If-None-Match"] == headers["ETag"]:
                status, body = 304, b""
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def hosting(site: Site) -> Iterator[Host]:
    with Host(site) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()
