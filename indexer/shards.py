"""A collection in shards, as it lies on a disk.

    cluster.json          Layout; in the folder from which the cluster is run
    shards/manifest       Edition; there too
    shards/K/             shard K: an ordinary data folder, on the disk of the worker that holds it
    shards/K/shard.json   Place

Each record is a JSON object of its dataclass's fields, and `format`.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from indexer.errors import FormatError, SearchbotError

FORMAT = 1
LAYOUT = "cluster.json"
SHARDS = "shards"
EDITION = f"{SHARDS}/manifest"
PLACE = "shard.json"
PREPARED = "prepared"  # in a shard's index: the manifest of an edition that may have been published


@dataclass(frozen=True)
class Layout:
    collection: str  # a random name, which its shards bear too
    shards: int
    cluster: str  # the last one used: a scheduler's address, or `local`
    placed: bool  # every shard has been made, so one that is missing must never be made again


@dataclass(frozen=True)
class Edition:
    """A commit of all the shards. Its number is the generation of each one's manifest."""

    number: int = 0


@dataclass(frozen=True)
class Place:
    collection: str
    number: int
    count: int


Record = TypeVar("Record", Layout, Edition, Place)


def read_record(path: Path, kind: type[Record]) -> Record | None:
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields.pop("format")) > FORMAT:
            raise FormatError(path, version)
        record = kind(**fields)
        if any(type(value) is not kind.__annotations__[name] for name, value in fields.items()):
            raise TypeError
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError, KeyError, AttributeError):
        remedy = "Delete it, and run `searchbot index`" if kind is Edition else "Restore it from a backup"
        raise SearchbotError(f"{path} is damaged. {remedy}.") from None
    return record


def is_sharded(folder: Path) -> bool:
    """Whether the folder runs a cluster, holds shards, or is one."""
    return (folder / LAYOUT).exists() or bool(shards_in(folder))


def shards_in(folder: Path) -> dict[Path, Place]:
    """The shards beneath a folder, or the one that it is, by number."""
    paths = [folder / PLACE, *(folder / SHARDS).glob(f"*/{PLACE}")]
    found = [(path.parent, place) for path in paths if (place := read_record(path, Place))]
    if len({place.number for _, place in found}) < len(found) or len({place.collection for _, place in found}) > 1:
        raise SearchbotError(f"{folder / SHARDS} holds a shard twice, or one of another folder. Move that one away.")
    return dict(sorted(found, key=lambda each: each[1].number))
