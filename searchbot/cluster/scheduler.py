"""Reaching the shards through a Dask scheduler, each on a worker that has it on its disk."""

import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import KilledWorker

from indexer.errors import SearchbotError, UnavailableError
from indexer.jobs import Job, ShardJobs
from indexer.shards import LAYOUT, SHARDS, Layout, ShardId, read_record
from searchbot.cluster import connection
from searchbot.cluster.connection import AGAIN, in_background, live_workers, open_client
from searchbot.cluster.layout import LOCAL, create_shard, write_record
from searchbot.cluster.packed_config import PackedConfig
from searchbot.cluster.worker import ShardActor, WorkerInfo, describe_worker
from searchbot.collection.shard import Shard
from searchbot.config import Config
from searchbot.console import explain
from searchbot.shard_servers import record_servers

PATIENCE = 10.0  # seconds for workers to join the scheduler, and for their jobs to end after a failure
# A server's requests queue for the cluster. Those that come within so many seconds of a failure to reach it get the
# same error, or each would wait as long again.
_FAILURE_STANDS = 1.0
_failures: dict[Path, tuple[float, str]] = {}  # This has the time until which each folder's stands, and its message.


@dataclass(frozen=True)
class _RemoteShard:
    worker: str
    folder: Path
    id: ShardId


@contextmanager
def connect(folder: Path, config: Config, layout: Layout) -> Iterator["DaskExecutor"]:
    """Connect, find every shard, make those of a new folder, and remember the cluster."""
    packed = PackedConfig.of(config)
    with _find_shards(folder, layout) as (client, workers, shards):
        if not layout.placed:  # The folder is new, or the making of its shards was interrupted.
            write_record(folder / LAYOUT, layout)
            held = {shard_id for info in workers.values() for shard_id in info.shards.values()}
            missing = [shard for shard in shards if shard.id not in held]
            with DaskExecutor(client, missing, packed).start(create_shard):
                layout = replace(layout, placed=True)
        if layout != read_record(folder / LAYOUT, Layout):
            write_record(folder / LAYOUT, layout)
        yield DaskExecutor(client, shards, packed)


@contextmanager
def connect_for_restore(folder: Path, config: Config, layout: Layout) -> Iterator["DaskExecutor"]:
    """Connect, and choose a worker for each shard that is lost. No empty shard is made, nor the layout written."""
    packed, layout = PackedConfig.of(config), replace(layout, placed=False)
    with _find_shards(folder, layout) as (client, _, shards):
        yield DaskExecutor(client, shards, packed)


@contextmanager
def _find_shards(folder: Path, layout: Layout) -> Iterator[tuple[Any, dict[str, WorkerInfo], list[_RemoteShard]]]:
    """Connect, and yield the client, its workers and each shard's place.

    The folder remembers where the shards are searched, so that `search` and `serve` need no --peers.
    """
    until, message = _failures.get(folder, (0, ""))
    if time.monotonic() < until:
        raise UnavailableError(message)
    with ExitStack() as stack:
        try:
            client = stack.enter_context(open_client(folder, layout))
            workers = _wait_for_workers(client, folder, layout)
            shards = _assign(workers, layout)
        except UnavailableError as error:
            stack.close()
            _failures[folder] = time.monotonic() + _FAILURE_STANDS, str(error)
            raise
        record_servers(folder, sorted({server for shard in shards if (server := workers[shard.worker].server)}))
        yield client, workers, shards


def _wait_for_workers(client: Any, folder: Path, layout: Layout) -> dict[str, WorkerInfo]:
    """Return what each worker holds, by its address. Raise an error if there is none, or one is unusable.

    It waits a little for the workers of missing shards, or for a new folder to have a worker for each shard.
    """
    deadline = time.monotonic() + (0 if layout.cluster == LOCAL else PATIENCE)
    while True:
        answers = _describe_workers(client, folder, layout)
        workers = {worker: answer for worker, answer in sorted(answers.items()) if isinstance(answer, WorkerInfo)}
        held = {shard_id.number for info in workers.values() for shard_id in info.shards.values()}
        ready = len(held) if layout.placed else len(workers)
        if ready >= layout.shards or time.monotonic() > deadline:
            break
        time.sleep(0.2)
    for worker, answer in answers.items():
        if isinstance(answer, SearchbotError | PermissionError) and (explained := explain(answer)):
            raise SearchbotError(f"On the worker {worker}: {explained[0]}")
        if isinstance(answer, ImportError) or (worker in workers and answer.release != version("searchbot")):
            remedy = f"Install release {version('searchbot')} there, with the `cluster` extra, and start it again"
            raise SearchbotError(f"The worker {worker} does not have this release of Searchbot. {remedy}.")
    # A new folder's shards are placed for good, so they must not all go to the workers that happen to answer.
    if (silent := sorted(answers.keys() - workers.keys())) and not layout.placed and ready < layout.shards:
        remedy = "Check that the scheduler's machine can reach that address and port"
        raise UnavailableError(f"The worker {silent[0]} has joined {layout.cluster}, but does not answer. {remedy}.")
    if not answers:
        raise UnavailableError(f"No worker has joined {layout.cluster}. Run `searchbot worker` on each machine.")
    return workers


def _describe_workers(client: Any, folder: Path, layout: Layout) -> dict[str, Any]:
    """Return each worker's description, or its error, by its address. A worker that is silent has None."""
    use_environment = layout.cluster != LOCAL  # A remote worker may have a SEARCHBOT_DATA of its own.
    ask = partial(client.run, describe_worker, folder.absolute(), use_environment, on_error="return")
    questions = {worker: in_background(partial(ask, workers=[worker])) for worker in live_workers(client)}
    wait(questions.values(), connection.SILENCE)
    return {
        worker: question.result()[worker] if question.done() and not question.exception() else None
        for worker, question in questions.items()
    }


def _assign(workers: Mapping[str, WorkerInfo], layout: Layout) -> list[_RemoteShard]:
    """Choose a worker for each shard: the least busy of those that hold it, or of all workers for a new shard."""
    for info in workers.values():
        if any(shard_id.collection != layout.collection for shard_id in info.shards.values()):
            remedy = "Move them away, or give that machine's worker another data folder"
            raise SearchbotError(f"{info.folder} on {info.machine} holds the shards of another folder. {remedy}.")
    shards, missing = [], []
    load: Counter[str] = Counter()
    existing = {shard_id.number for info in workers.values() for shard_id in info.shards.values()}
    for number in sorted(range(layout.shards), key=lambda number: number not in existing):  # Existing shards go first.
        shard_id = ShardId(layout.collection, number, layout.shards)
        paths = {
            worker: path for worker, info in workers.items() for path, held in info.shards.items() if held == shard_id
        }
        # Several workers on one machine see the same folder, which is only one copy.
        copies = sorted({f"{path} on {workers[worker].machine}" for worker, path in paths.items()})
        if len(copies) > 1:
            raise SearchbotError(f"Shard {number} is in {' and in '.join(copies)}. Move the older copy away.")
        if not paths and layout.placed:  # It was made once, so it is lost, and must not be made again empty.
            missing.append(str(number))
            continue
        candidates = paths or {worker: info.folder / SHARDS / str(number) for worker, info in workers.items()}
        worker = min(candidates, key=load.__getitem__)
        load[worker] += 1
        shards.append(_RemoteShard(worker, candidates[worker], shard_id))
    if missing:
        remedy = "Check that the machine which has it can be reached, and runs `searchbot worker`"
        if layout.cluster == LOCAL:
            remedy = "Give --cluster the scheduler's address"
        raise UnavailableError(f"No worker of {layout.cluster} holds shard {', '.join(missing)}. {remedy}.")
    return sorted(shards, key=lambda shard: shard.id.number)


class DaskExecutor:
    def __init__(self, client: Any, shards: Sequence[_RemoteShard], config: PackedConfig) -> None:
        self._client, self._shards, self._config = client, shards, config

    @contextmanager
    def start(self, make: Callable[[Shard], Job]) -> Iterator[ShardJobs[Job]]:
        """Start an actor with a job on each shard's worker, and end them all when the `with` block does."""
        actors = _Actors(self._client, self._shards)
        try:
            actors.start([(make, shard.folder, shard.id, self._config) for shard in self._shards])
            yield ShardJobs(len(self._shards), partial(actors.call, "step"))
            actors.call("end", [None] * len(self._shards))
        except BaseException:
            actors.release()
            raise
        finally:
            actors.cancel()


class _Actors:
    """One actor on the worker of each shard."""

    def __init__(self, client: Any, shards: Sequence[_RemoteShard]) -> None:
        self._client, self._shards = client, shards
        self._futures = [client.submit(ShardActor, actor=True, pure=False, workers=[each.worker]) for each in shards]
        self._actors: list[Any] = []

    def start(self, messages: Sequence[object]) -> None:
        # Dask is given no time-out here. One would cancel the fetching of an actor, and break the next attempt too.
        fetches = [in_background(partial(self._fetch_actor, future)) for future in self._futures]
        self._actors = [self._wait(shard, each) for shard, each in zip(self._shards, fetches, strict=True)]
        self.call("start", messages)

    def _fetch_actor(self, future: Any) -> Any:
        with self._client.as_current():  # An actor is bound to the current client, and a server has several at once.
            return future.result()

    def call(self, method: str, messages: Sequence[object]) -> list[Any]:
        """Call a method of every shard's actor at once, each with its own message, and return the answers in order."""
        pending = []
        for shard, actor, message in zip(self._shards, self._actors, messages, strict=True):
            try:
                pending.append(getattr(actor, method)(pickle.dumps(message, pickle.HIGHEST_PROTOCOL)))
            except RuntimeError:
                raise self._failure(shard) from None
        answers = []
        for shard, future in zip(self._shards, pending, strict=True):
            answer = pickle.loads(self._wait(shard, future))
            answers.append(answer)
            if isinstance(answer, SearchbotError):
                raise type(answer)(f"Shard {shard.id.number}, on {shard.worker}: {answer}")
        return answers

    def release(self) -> None:
        """Give the surviving shards a moment to release their locks, so that the command can be repeated at once."""
        deadline, endings = time.monotonic() + PATIENCE, []
        for actor in self._actors:
            with suppress(RuntimeError):  # Dask knows that this one is lost.
                endings.append(actor.end(pickle.dumps(None)))
        for ending in endings:
            with suppress(OSError, RuntimeError, CancelledError):
                ending.result(timeout=max(deadline - time.monotonic(), 0.1))

    def cancel(self) -> None:
        with suppress(OSError):
            self._client.cancel(self._futures)

    def _wait(self, shard: _RemoteShard, future: Any) -> Any:
        """Return a future's result, or raise an error if a worker or the scheduler is lost.

        A step may take hours, so there is no time limit.
        """
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                if lost := self._first_lost():
                    raise _lost(lost) from None
            except (OSError, CancelledError, KilledWorker):
                raise self._failure(shard) from None

    def _failure(self, shard: _RemoteShard) -> SearchbotError:
        """Return the error for a shard that could not be reached, unless the cause is another's loss."""
        return _lost(self._first_lost() or shard)

    def _first_lost(self) -> _RemoteShard | None:
        """Return a shard whose actor is lost, or raise an error if the scheduler is.

        A worker that has started again has its old address, so only the actor's future shows that loss.
        """
        live = live_workers(self._client)
        pairs = zip(self._shards, self._futures, strict=True)
        return next((shard for shard, future in pairs if shard.worker not in live or future.status == "error"), None)


def _lost(shard: _RemoteShard) -> SearchbotError:
    return UnavailableError(
        f"The worker of shard {shard.id.number}, {shard.worker}, was lost. Once it is back, {AGAIN}"
    )
