"""What `search` and `serve` open, with and without peers."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.errors import SearchbotError
from indexer.search.searcher import BaseSearcher, Searcher
from indexer.shards import LAYOUT, shards_in
from searchbot.cluster import NEEDS_EXTRA
from searchbot.config import Config

if TYPE_CHECKING:
    from starlette.routing import Route


def open_searcher(
    folder: Path, config: Config, peers: str | None, warn: Callable[[str], None], *, compiled: bool = True
) -> BaseSearcher:
    if peers is None:
        if (folder / LAYOUT).exists() and not shards_in(folder):
            raise SearchbotError(f"The shards of {folder} are on other machines. Name their servers with --peers.")
        return Searcher(folder, compiled=compiled)
    if not find_spec("pydantic"):
        raise SearchbotError(NEEDS_EXTRA)
    from searchbot.peers.client import parse_peers
    from searchbot.peers.searcher import PeerSearcher

    return PeerSearcher(parse_peers(peers), config, config.serve.peer_deadline, warn)


def shard_routes(folder: Path, config: Config, public_url: str | None, on_loopback: bool) -> list["Route"]:
    """The routes by which other servers search this folder."""
    shards = shards_in(folder)
    is_part = any(place.count > len(shards) for place in shards.values())
    if not find_spec("pydantic"):
        if is_part:
            raise SearchbotError(NEEDS_EXTRA)
        return []
    from searchbot.peers.endpoints import Endpoints
    from searchbot.peers.local_shards import LocalShards
    from searchbot.peers.protocol import TOKEN, shared_token

    token, holdings = shared_token(), LocalShards(folder)
    if is_part and not token and not on_loopback:
        raise SearchbotError(
            f"A shard is served beyond loopback only with a token. Set {TOKEN} alike on every machine."
        )
    if is_part or token:
        holdings.list()  # opens the shards, so that the first query does not miss its deadline
    return Endpoints(holdings, token, public_url).routes
