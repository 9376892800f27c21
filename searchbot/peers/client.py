"""Asking shard servers, all at once."""

import json
import re
import time
from base64 import b64decode
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import numpy as np
import urllib3

from indexer.analysis.query_analyzer import Pattern
from indexer.arrayfile import Array
from indexer.errors import QueryError, SearchbotError, UsageError
from indexer.search.cosine import Dimensions
from indexer.search.plan import Plan, Totals
from indexer.search.results import Hit, LinkedPage, StoredPage
from indexer.search.searchable import Answer, Likeness, MultiSearcher, Ranked, Scored, Searchable
from searchbot.peers import protocol

_AT_ONCE = 16  # requests to one peer
_WHOLE_INDEX = 60  # times the deadline, for the steps that read all of a shard
_SLOW_METHODS = ("analysis", "dimensions", "set_norms")
_SHUNNED = 5.0  # seconds for which a peer that let its deadline pass is not waited for again
_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[!$%(-;=@-z~]*)?", re.ASCII)


class PeerError(SearchbotError):
    """A peer gave no usable answer. The message says why, as a clause."""


def parse_peers(text: str) -> list[str]:
    urls = [url if "://" in url else f"http://{url}" for url in text.replace(",", " ").split()]
    for url in urls or [text]:
        if not _URL.fullmatch(url):
            raise UsageError(
                f"{url[:200]!r} is not a peer. Write --peers like http://10.0.0.1:8000,http://10.0.0.2:8000."
            )
    return list(dict.fromkeys(url.rstrip("/") for url in urls))


class Peer:
    def __init__(self, url: str, token: str | None, deadline: float, warn: Callable[[str], None]) -> None:
        self.url, self.deadline, self._warn = url, deadline, warn
        self.fault = ""  # why its last request failed
        self.threads = ThreadPoolExecutor(_AT_ONCE)  # its own, so that a peer which hangs holds up no other
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._pool = urllib3.PoolManager(headers=headers, maxsize=_AT_ONCE, retries=False)
        self._shunned_until = 0.0

    def call(self, method: str, request: object, kind: Any) -> Any:
        if time.monotonic() < self._shunned_until:
            raise PeerError(self.fault)
        url, seconds = (
            f"{self.url}{protocol.PATH}/{method}",
            self.deadline * (_WHOLE_INDEX if method in _SLOW_METHODS else 1),
        )
        try:
            response = self._pool.request("POST", url, body=protocol.encode(request), timeout=seconds, redirect=False)
            answer = json.loads(response.data)
            if response.status == 200:
                return protocol.decode(answer, kind)
            refusal = str(answer["error"])[:500]
        except urllib3.exceptions.ReadTimeoutError:
            raise self.late() from None
        except urllib3.exceptions.HTTPError as error:
            raise PeerError(f"it cannot be reached ({error.__cause__ or type(error).__name__})") from None
        except (ValueError, TypeError, LookupError):
            raise PeerError("it does not answer as this release of Searchbot does") from None
        if response.status == protocol.BAD_QUERY:
            raise QueryError(refusal)
        raise PeerError(f"it says: {refusal.removesuffix('.')}")

    def late(self) -> PeerError:
        self._shunned_until = time.monotonic() + _SHUNNED
        return PeerError(f"it did not answer within {self.deadline:g} s")

    def report(self, error: PeerError) -> None:
        """The operator hears of a fault once, and not for every query."""
        if str(error) != self.fault:
            self.fault = str(error)
            self._warn(f"The peer {self.url} is left out, because {error}.")

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        self._pool.clear()


def at_once(questions: dict[Peer, Callable[[], Answer]], slow: bool = False) -> dict[Peer, Answer]:
    """The answers that come in time. It fails if there are none."""
    futures = {peer: peer.threads.submit(question) for peer, question in questions.items()}
    wait(futures.values(), max(peer.deadline for peer in futures) * (_WHOLE_INDEX if slow else 1))
    answers = {}
    for peer, future in futures.items():
        try:
            if future.cancel() or not future.done():
                raise peer.late()
            answers[peer] = future.result()
        except PeerError as error:
            peer.report(error)
    if not answers:
        raise SearchbotError(
            "No peer answered. Check that `searchbot serve` runs at each of them, with the same token."
        )
    return answers


class RemoteSearchable:
    """Some shards of one peer, each at one edition."""

    def __init__(self, peer: Peer, shards: Sequence[tuple[int, int]]) -> None:
        self.peer, self._shards = peer, shards

    def _call(self, method: str, *arguments: object) -> Any:
        return self.peer.call(method, {"shards": self._shards, "arguments": arguments}, protocol.METHODS[method].answer)

    def analysis(self) -> bytes:
        return b64decode(self._call("analysis"))

    def totals(self) -> Totals:
        return Totals(*self._call("totals"))

    def frequencies(self, patterns: Sequence[Pattern], fields: tuple[int, ...]) -> Array:
        return np.array(self._call("frequencies", patterns, fields), np.int64).reshape(len(patterns), len(fields))

    def rank(self, plan: Plan, best: int, count: bool) -> Ranked:
        return Ranked(*self._call("rank", plan, best, count))

    def describe(self, plan: Plan, hits: Sequence[Scored], explain: bool) -> list[Hit]:
        return list(self._call("describe", plan, hits, explain))

    def pages(self, ids: Sequence[int]) -> list[StoredPage]:
        return list(self._call("pages", ids))

    def most_linked(self, limit: int) -> list[LinkedPage]:
        return list(self._call("most_linked", limit))

    def spellings(self, likeness: Likeness, text: str) -> dict[str, int]:
        return dict(self._call("spellings", likeness, text))

    def has_norms(self, version: str) -> bool:
        return bool(self._call("has_norms", version))

    def dimensions(self) -> Dimensions:
        return protocol.dimensions_of(self._call("dimensions"))

    def set_norms(self, totals: Totals, collection: Dimensions) -> None:
        self._call("set_norms", totals, protocol.words_of(collection))


class RemoteMultiSearcher(MultiSearcher):
    """For one query. A peer that fails at any step is left out of the rest."""

    def __init__(self, sources: Sequence[RemoteSearchable]) -> None:
        super().__init__(sources)
        self._left, self._slow = list(sources), False

    @property
    def has_lost_any(self) -> bool:
        return len(self._left) < len(self.sources)

    def ask(self, question: Callable[[Searchable], Answer]) -> list[Answer]:
        slow, self._slow = self._slow, False
        answers = at_once({source.peer: partial(question, source) for source in self._left}, slow)
        self._left = [source for source in self._left if source.peer in answers]
        return list(answers.values())

    def dimensions(self) -> Dimensions:
        self._slow = True
        return super().dimensions()

    def set_norms(self, totals: Totals, collection: Dimensions) -> None:
        self._slow = True
        # Shards keep their norms under the version, and those from a part must not pass for the whole's.
        super().set_norms(totals._replace(version="partial") if self.has_lost_any else totals, collection)
