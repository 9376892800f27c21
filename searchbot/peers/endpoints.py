"""A shard's side of a query from another server."""

import hmac
import json

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from indexer.errors import QueryError, UsageError
from searchbot.peers import protocol
from searchbot.peers.local_shards import LocalShards
from searchbot.web.executor import SearchExecutor
from searchbot.web.proxy import is_loopback, is_own_visitor

LARGEST_REQUEST = 8 << 20
_LARGEST_VOCABULARY = 512 << 20  # the cosine model sends every word of the collection


class Endpoints:
    """With no token, only this machine's own programs are answered, and only on a loopback address."""

    def __init__(self, holdings: LocalShards, token: str | None, public_url: str | None) -> None:
        self._holdings, self._token, self._public_url = holdings, token, public_url
        self._executor = SearchExecutor()
        self.routes = [Route(f"{protocol.PATH}/{{method}}", self._respond, methods=["POST"])]

    async def _respond(self, request: Request) -> Response:
        self._authorize(request)
        method = request.path_params["method"]
        if method != "holdings" and method not in protocol.METHODS:
            raise HTTPException(404, "Shards have no such method. Run the same release of Searchbot everywhere.")
        # A foreign page cannot make a browser send this type without asking first.
        if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
            raise HTTPException(415, "Shards take JSON only. Send it as application/json.")
        body, limit = bytearray(), _LARGEST_VOCABULARY if method == "set_norms" else LARGEST_REQUEST
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"The request is larger than {limit >> 20} MB. Ask for less.")
        return Response(await self._executor.run(lambda: self._answer(method, body)), media_type="application/json")

    def _authorize(self, request: Request) -> None:
        if self._token:
            given = request.headers.get("authorization", "").encode("latin-1")
            if not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
                refusal = f"The token is missing or wrong. Set {protocol.TOKEN} alike on every machine."
                raise HTTPException(401, refusal, {"WWW-Authenticate": "Bearer"})
        elif not (is_loopback(request.scope["server"][0]) and is_own_visitor(request, self._public_url)):
            raise HTTPException(
                403, f"Without a token, this server answers only on loopback. Set {protocol.TOKEN} for it."
            )

    def _answer(self, method: str, body: bytearray) -> bytes:
        if method == "holdings":
            return protocol.encode(self._holdings.list())
        try:
            request = json.loads(body)
            shards = protocol.decode(request["shards"], list[tuple[int, int]])
            arguments = protocol.decode(request["arguments"], protocol.METHODS[method].arguments)
            protocol.check_bounds(arguments)
        except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
            remedy = "Run the same release of Searchbot everywhere"
            raise UsageError(f"The request is not what the method {method} takes. {remedy}.") from None
        try:
            return protocol.encode(self._holdings.answer(method, shards, arguments))
        except QueryError as error:
            raise HTTPException(protocol.BAD_QUERY, str(error)) from None
