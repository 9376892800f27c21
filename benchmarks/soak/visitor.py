"""`searchbot serve`, and a visitor who searches it all night."""

import itertools
import json
import re
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlencode

_PAUSE = 0.25
_PATHS = ("/api/search", "/api/search", "/", "/api/search", "/api/suggest", "/api/search", "/status", "/healthz")


class Visitor:
    def __init__(self, port: int) -> None:
        self._port = port
        self.answered = 0
        self.faults: list[str] = []

    def search(self, **parameters: object) -> Any:
        return json.loads(self._get("/api/search", parameters))

    def _get(self, path: str, parameters: Mapping[str, object]) -> bytes:
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=300)) as connection:
            connection.request("GET", f"{path}?{urlencode(parameters)}")
            response = connection.getresponse()
            body = response.read()
        if response.status != 200:
            raise HTTPException(f"{response.status} {body[:300]!r}")
        return body

    def browse(self, query: Callable[[], str], stop: threading.Event) -> None:
        for path in itertools.cycle(_PATHS):
            if stop.wait(_PAUSE):
                return
            text = query()
            try:
                self._get(path, {"q": text})
                self.answered += 1
            except (HTTPException, OSError) as error:
                self.faults.append(f"The server failed {path} for {text}: {error}")


@contextmanager
def visiting(environment: Mapping[str, str], query: Callable[[], str]) -> Iterator[Visitor]:
    command = ["searchbot", "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            ports = (port for line in server.stderr for port in re.findall(r"http://127\.0\.0\.1:(\d+)/", line))
            visitor, stop = Visitor(int(next(ports))), threading.Event()
            complaints = (line for line in server.stderr if not line.startswith("Compiling "))  # as a first start says
            threading.Thread(target=visitor.faults.extend, args=(complaints,), daemon=True).start()
            browsing = threading.Thread(target=visitor.browse, args=(query, stop))
            browsing.start()
            try:
                yield visitor
            finally:
                stop.set()
                browsing.join()
        finally:
            server.kill()
