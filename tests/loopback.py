"""A scriptable web server on loopback.

with Site({"/": page("Home", "/a"), "/a": Reply(status=503)}) as site:
    crawl(site.url())
    assert site.paths() == ["/", "/a"]
"""

import contextlib
import hashlib
import html
import mimetypes
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote


@dataclass(frozen=True)
class Reply:
    """A response. A body that is an iterable of bytes is streamed. Status 0 drops the connection."""

    body: str | bytes | Iterable[bytes] = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    type: str | None = "text/html; charset=utf-8"
    delay: float = 0


@dataclass(frozen=True)
class Hit:
    """A request that the server received. `path` includes the query."""

    path: str
    headers: Message
    time: float
    body: bytes = b""


def page(title, *links, text=None, head=""):
    """HTML that links to `links`. Unless `text` is given, its words depend on the title and are like no other's."""
    if text is None:
        digest = hashlib.shake_128(title.encode()).hexdigest(120)
        text = " ".join(f"w{digest[at : at + 6]}" for at in range(0, len(digest), 6))
    anchors = " ".join(f'<a href="{html.escape(link)}">link</a>' for link in links)
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body><p>{text}</p>{anchors}</body></html>"


def redirect(location, status=301):
    return Reply(status=status, headers={"Location": location})


def files(root):
    """A fallback that serves a folder."""

    def serve(hit):
        path = Path(root, unquote(hit.path.partition("?")[0]).lstrip("/"))
        path = path / "index.html" if path.is_dir() else path
        return Reply(path.read_bytes(), type=mimetypes.guess_type(path)[0]) if path.is_file() else None

    return serve


class Site:
    """Serves `routes`, which may be changed at any time: path -> HTML, a Reply, or a function of the Hit giving one.

    Other paths go to `fallback`, and are 404 if that gives None. A Reply with an ETag or Last-Modified
    header answers a matching conditional request with 304. `tls` is a server's ssl.SSLContext.
    """

    def __init__(self, routes=None, *, fallback=None, address="127.0.0.1", port=0, tls=None):
        self.routes = dict(routes or {})
        self.fallback = fallback
        self.hits = []
        self.connections = 0
        self.stopped = threading.Event()
        self._server = _Server((address, port), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.host = f"{address}:{self.port}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        if not self.stopped.is_set():
            self.stopped.set()
            self._server.shutdown()
            self._server.server_close()

    def url(self, path="/"):
        return self.origin + path

    def paths(self):
        """What was asked for, in order, less robots.txt."""
        return [hit.path for hit in self.hits if hit.path != "/robots.txt"]

    def answer(self, hit):
        self.hits.append(hit)
        reply = self.routes.get(hit.path, self.fallback)
        reply = reply(hit) if callable(reply) else reply
        if reply is None:
            return Reply("Not found", 404)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        for given, asked in (("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")):
            if given in reply.headers and asked in hit.headers:
                return Reply(status=304, type=None) if reply.headers[given] == hit.headers[asked] else reply
        return reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.site.connections += 1
        with contextlib.suppress(OSError):  # clients hang up, and are killed
            super().handle()

    def do_GET(self):
        site = self.server.site
        reply = site.answer(
            Hit(self.path, self.headers, time.monotonic(), self.rfile.read(int(self.headers["Content-Length"] or 0)))
        )
        if site.stopped.wait(reply.delay) or reply.status == 0:
            self.close_connection = True
            return
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Length": str(len(body))} if isinstance(body, bytes) else {"Connection": "close"}
        if reply.type:
            headers["Content-Type"] = reply.type
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body:
            if site.stopped.is_set():
                break
            self.wfile.write(chunk)

    do_POST = do_CONNECT = do_GET

    def log_message(self, *arguments):
        pass
