"""The JSON API."""

from typing import Any

import orjson
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from indexer import NoIndexError, SearchbotError, UsageError
from searchbot.web.failures import Failure, failure_of
from searchbot.web.params import SearchParams
from searchbot.web.service import SearchService

COMPLETIONS = 8


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return orjson.dumps(content)


def error_response(failure: Failure) -> Response:
    position = {} if failure.position is None else {"position": failure.position}
    return Json({"error": failure.message, **position}, failure.status)


class Api:
    def __init__(self, service: SearchService) -> None:
        self._service = service

    async def search(self, request: Request) -> Response:
        params = SearchParams.parse(request.query_params, syntax="strict")
        if params.blank and "q" not in request.query_params:
            raise UsageError("There is no query. Give it as the parameter q.")
        return Json((await self._service.ask(params.run)).as_json())

    async def suggest(self, request: Request) -> Response:
        """In the form of OpenSearch Suggestions, which a browser's address bar reads."""
        typed = request.query_params.get("q", "")
        return Json([typed, await self._service.ask(lambda searcher: searcher.complete(typed, COMPLETIONS))])

    async def health(self, request: Request) -> Response:
        try:
            health = await self._service.check()
        except NoIndexError:
            return Json({"status": "no index"})
        except (SearchbotError, OSError) as error:
            return Json({"status": "unavailable", "error": failure_of(error).message}, 503)
        if health.fault:
            return Json({"status": "degraded", "error": health.fault})
        return Json({"status": "ok" if health.pages else "no index"})
