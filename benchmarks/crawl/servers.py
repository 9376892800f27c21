"""Sites on loopback: folders of real pages, and a made-up shop."""

import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_SITEMAP = 50_000
_LISTING = 100


@contextmanager
def serve_site(site: str) -> Iterator[str]:
    """Python's own file server, in a process of its own. `site` is FOLDER or FOLDER:ENTRY. Yields the seed."""
    root, _, entry = site.partition(":")
    command = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "--directory", root, "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            yield re.findall(r"http://[\d.:]+/", server.stdout.readline())[0] + (entry or "index.html")
        finally:
            server.kill()


@contextmanager
def serve_shop(
    items: int, sitemaps: bool, lastmod: str = "", log: Callable[[str], None] | None = None
) -> Iterator[str]:
    """Items that differ only in their numbers, named by sitemaps or by the pages of a listing."""

    def body_of(origin: str, path: str) -> str:
        number = int(re.sub(r"\D", "", path) or 0)
        if path == "/robots.txt":
            return "".join(f"Sitemap: {origin}/map/{start}\n" for start in range(0, items * sitemaps, _SITEMAP))
        if path.startswith("/map/"):
            listed = range(number, min(number + _SITEMAP, items))
            dated = f"<lastmod>{lastmod}</lastmod>" * bool(lastmod)
            return f"<urlset>{''.join(f'<url><loc>{origin}/item?id={n}</loc>{dated}</url>' for n in listed)}</urlset>"
        if path.startswith("/item"):
            return f"<title>Part {number}</title><p>Part {number} weighs {number % 97} g, and costs {number % 89}."
        links = [f"/item?id={n}" for n in range(number, min(number + _LISTING, items))]
        links += [f"/list?from={number + _LISTING}"] * (number + _LISTING < items and not sitemaps)
        return "<title>Parts</title>" + "".join(f'<a href="{link}">More</a>' for link in links)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if log:
                log(self.path)
            self.send_response_only(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(body_of(f"http://{self.headers['Host']}", self.path).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
