"""What a visitor is told when a request fails. A fault of the server's may name its files, so only the log has it."""

import logging
from dataclasses import dataclass

from starlette.exceptions import HTTPException

from indexer import NoIndexError, QueryError, UsageError

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    status: int
    kind: str  # names its heading among the phrases
    message: str
    position: int | None = None


def failure_of(error: Exception) -> Failure:
    if isinstance(error, QueryError):
        return Failure(400, "bad_query", str(error), error.position)
    if isinstance(error, UsageError):
        return Failure(400, "bad_request", str(error))
    if isinstance(error, HTTPException):
        return Failure(error.status_code, "not_found" if error.status_code == 404 else "bad_request", error.detail)
    if isinstance(error, NoIndexError):
        return Failure(503, "no_index", "There is no index yet. Run `searchbot crawl URL`, then `searchbot index`.")
    _log.error("%s", error)
    return Failure(503, "unavailable", "Search is not available at the moment. The server's log has the cause.")
