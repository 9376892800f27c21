"""The shard server of `searchbot worker`. It has no search page, and answers only those who have the cluster's key."""

import socket
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from indexer.errors import SearchbotError
from searchbot.cluster_key import ClusterKey
from searchbot.console import Console
from searchbot.peers.endpoints import Endpoints
from searchbot.peers.local_shards import LocalShards
from searchbot.web.failures import failure_of
from searchbot.web.routes.api import error_response
from searchbot.web.server.run import address_of, run_workers


def serve_shards(listener: socket.socket, key: ClusterKey, workers: int, console: Console) -> None:
    """Serve the shards in the key's folder over TLS, in so many processes, until SIGINT or SIGTERM."""

    @contextmanager
    def open_worker(shared: Path | None) -> Iterator[Starlette]:
        shards = LocalShards(key.path.parent, shared=shared)
        with suppress(SearchbotError):  # The worker must run even so, since a restore goes through it.
            shards.list()  # This opens them, so that the first query does not miss its deadline.
        failures = SearchbotError, HTTPException, OSError, sqlite3.Error, Exception
        yield Starlette(routes=Endpoints(shards, key.token).routes, exception_handlers=dict.fromkeys(failures, _fail))

    def announce() -> None:
        console.tell(address=address_of(listener).replace("http:", "https:").rstrip("/"))

    run_workers(listener, open_worker, workers, announce, console, key.context(server=True))


async def _fail(request: Request, error: Exception) -> Response:
    return error_response(failure_of(error))
