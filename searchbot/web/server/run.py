"""Running the site on a port."""

import contextlib
import errno
import signal
import socket
import ssl
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import uvicorn
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from indexer import NoIndexError, SearchbotError
from indexer.search.searcher import BaseSearcher
from searchbot.config.serve import Serve
from searchbot.console import Console
from searchbot.owner_token import serving_note, token_from_environment
from searchbot.reports.status import Status
from searchbot.web.app import Admin, open_app
from searchbot.web.server.connections import TimeoutProtocol
from searchbot.web.server.workers import supervise
from searchbot.web.service import SearchService

_ACCEPTED_AT_ONCE = 16


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket. Port 0 takes any free port."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # A name that cannot be encoded raises TypeError.
        code = getattr(error, "errno", None)
        if code in (errno.EADDRINUSE, errno.EACCES):
            cause = "is in use" if code == errno.EADDRINUSE else "needs privileges"
            raise SearchbotError(f"Port {port} of {host} {cause}. Choose another with --port.") from None
        raise SearchbotError(f"{host} is not an address of this machine. Give --host one that is.") from None
    # asyncio does not set this on a socket that it is given.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio accepts a whole backlog before any connection is counted, so it was given a small one. The kernel's
        # queue can now be enlarged.
        for listener in sockets or ():
            listener.listen(socket.SOMAXCONN)


def own_url(listener: socket.socket) -> str:
    """Return an address for links to the server. One that listens on every address is linked to on loopback."""
    return address_of(listener).replace("//0.0.0.0:", "//127.0.0.1:").replace("[::]", "[::1]")


def http_server(
    app: ASGIApp, accepted_at_once: int = _ACCEPTED_AT_ONCE, tls: ssl.SSLContext | None = None
) -> uvicorn.Server:
    """Configure uvicorn for the application. There is no access log, since it would hold visitors' queries."""
    options = uvicorn.Config(
        app,
        http=TimeoutProtocol,  # This builds on h11, because httptools lets a request's head grow without limit.
        loop="asyncio",
        backlog=accepted_at_once,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,  # Otherwise X-Forwarded-For could pass for an address that [access] trusts.
        server_header=False,
        timeout_graceful_shutdown=10,
        ssl_context_factory=(lambda config, default: tls) if tls else None,
    )
    return _Server(options)


def run_workers(
    listener: socket.socket,
    open_worker: Callable[[Path | None], contextlib.AbstractContextManager[ASGIApp]],
    workers: int,
    announce: Callable[[], None],
    console: Console,
    tls: ssl.SSLContext | None = None,
) -> None:
    """Serve an application in so many processes until SIGINT or SIGTERM, and call `announce` once it is ready.

    Each process calls `open_worker`, with the folder that the workers share if there are several.
    """

    def work(shared: Path | None, ready: Callable[[], None]) -> None:
        with open_worker(shared) as app:
            # Each of several workers accepts one connection at a time, so that none takes a whole burst.
            server = http_server(app, _ACCEPTED_AT_ONCE if shared is None else 1, tls)
            # uvicorn raises the signal again when it has stopped, which must not cut short the query log's last write.
            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, server.handle_exit)
            ready()
            server.run([listener])

    if workers == 1:
        work(shared=None, ready=announce)
    else:
        supervise(workers, work, announce, console)


def serve(
    listener: socket.socket,
    folder: Path,
    open_searcher: Callable[[], BaseSearcher],
    read_status: Callable[[], Status],
    settings: Serve,
    console: Console,
    make_routes: Callable[[Path | None], Sequence[BaseRoute]] = lambda shared: (),
    *,
    read_settings: Callable[[], Serve] | None = None,
    open_admin: Callable[[], Admin] | None = None,
) -> None:
    """Serve until interrupted. Until the kernels are loaded, searches use numpy.

    Each worker calls `make_routes`, with the folder that the workers share if there are several, and
    `open_admin`. `read_settings` gives the settings as they are edited.
    """
    home = settings.public_url or own_url(listener)
    token_from_environment()  # A mistake in it stops the start.

    @contextlib.contextmanager
    def open_worker(shared: Path | None) -> Iterator[ASGIApp]:
        with (
            contextlib.closing(SearchService(open_searcher)) as service,
            contextlib.closing(open_admin()) if open_admin else contextlib.nullcontext() as admin,
            open_app(folder, service, read_status, settings, make_routes(shared), shared, read_settings, admin) as app,
        ):
            try:
                service.searcher()
            except NoIndexError:
                console.note("There is no index yet. Search will work as soon as `searchbot index` has made one.")
            yield app

    def announce() -> None:
        console.note(serving_note(folder, address_of(listener), home))
        console.tell(address=address_of(listener), home=home)

    with listener, contextlib.suppress(KeyboardInterrupt):
        run_workers(listener, open_worker, settings.workers, announce, console)
