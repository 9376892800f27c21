"""A shard as the process that works on it sees it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import Any, Self

from indexer.errors import SearchbotError
from indexer.index.manifest import replace_file
from indexer.shards import PLACE, Place
from indexer.store.analysis import stored_analyzer
from indexer.store.database import connect
from indexer.store.store import PageStore
from searchbot.cluster.layout import write_record
from searchbot.config import Config

_COPIES = "config"  # in a shard: the files that searchbot.toml names


@dataclass(frozen=True)
class PackedConfig:
    """The configuration with the files that it names, which a worker's disk does not have."""

    config: Config
    files: Mapping[Path, bytes]

    @classmethod
    def of(cls, config: Config) -> Self:
        files: dict[Path, bytes] = {}

        def pack(path: Path) -> Path:
            data = path.read_bytes()
            name = Path(_COPIES, sha256(data).hexdigest()[:16], path.name)
            files[name] = data
            return name

        return cls(_with_paths(config, pack), files)

    def unpack(self, folder: Path) -> Config:
        for name, data in self.files.items():
            if not (folder / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                replace_file(folder / name, data)
        config: Config = _with_paths(self.config, folder.joinpath)
        return config


def _with_paths(value: Any, change: Callable[[Path], Path]) -> Any:
    if isinstance(value, tuple):
        return tuple(_with_paths(each, change) for each in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{each.name: _with_paths(getattr(value, each.name), change) for each in fields(value)})
    return change(value) if isinstance(value, Path) else value


@dataclass
class Shard:
    folder: Path
    place: Place
    config: Config
    stack: ExitStack  # is closed when the job ends, or the command that gave it dies
    dismissed: Event = field(default_factory=Event)  # is set first, for a long step to notice

    def check_in(self, stage: str, done: int, total: int | None) -> None:
        """A Progress that ends a step whose answer nobody waits for any more."""
        if self.dismissed.is_set():
            raise SearchbotError("The command has gone.")

    @cached_property
    def store(self) -> PageStore:
        return PageStore(self.stack.enter_context(closing(connect(self.folder))))


def create_shard(shard: Shard) -> None:
    """Its place is written last, so a shard that has one is whole."""
    with closing(connect(shard.folder, create=True)) as db:
        store = PageStore(db)
        store.set_meta("shard", True)
        stored_analyzer(store, shard.config.words)  # now, so that all shards cut words alike
    write_record(shard.folder / PLACE, shard.place)
