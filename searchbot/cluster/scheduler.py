"""Reaching the shards through a Dask scheduler, each on a worker that has it on its disk."""

import logging
import os
import pickle
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dask
import distributed

from indexer.errors import BusyError, SearchbotError, UsageError
from indexer.shards import LAYOUT, SHARDS, Layout, Place, read_record
from searchbot.cluster.crew import Job, Make, Team
from searchbot.cluster.layout import LOCAL, write_record
from searchbot.cluster.resident import Disk, Failure, Resident, look_around
from searchbot.cluster.shard import PackedConfig, create_shard
from searchbot.config import Config

PATIENCE = 10.0  # seconds for the scheduler to answer, and for workers to join it
_SETTINGS = {  # for this process, and the scheduler and workers of `local`
    "distributed.comm.timeouts.connect": PATIENCE,
    "logging": {"distributed": "critical"},
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


@dataclass(frozen=True)
class _Post:
    worker: str
    folder: Path
    place: Place


@contextmanager
def hire(folder: Path, config: Config, layout: Layout) -> Iterator["DaskCrew"]:
    """Connect, find every shard, make those of a new folder, and remember the cluster."""
    packed = PackedConfig.of(config)
    with ExitStack() as stack:
        client = _connect(layout, stack)
        disks = _gather_workers(client, folder, layout)
        posts = _assign(disks, layout)
        if not layout.placed:
            write_record(folder / LAYOUT, layout)
            held = {place for disk in disks.values() for place in disk.shards.values()}
            with DaskCrew(client, [post for post in posts if post.place not in held], packed).team(create_shard):
                layout = replace(layout, placed=True)
        if layout != read_record(folder / LAYOUT, Layout):
            write_record(folder / LAYOUT, layout)
        yield DaskCrew(client, posts, packed)


def _connect(layout: Layout, stack: ExitStack) -> Any:
    dask_api: Any = distributed  # which is not annotated
    stack.enter_context(dask.config.set(_SETTINGS))
    for name in "distributed", "distributed.client":
        logging.getLogger(name).setLevel(logging.CRITICAL)  # what goes wrong is raised
    if layout.cluster == LOCAL:
        cluster = dask_api.LocalCluster(
            n_workers=min(layout.shards, os.cpu_count() or 1),
            threads_per_worker=1,
            memory_limit=0,  # Dask would count the index's mapped files
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            security=True,  # a certificate for this run alone, or any user of this machine could run code as us
            silence_logs=logging.CRITICAL,
        )
        return stack.enter_context(dask_api.Client(stack.enter_context(cluster)))
    try:
        return stack.enter_context(dask_api.Client(layout.cluster, timeout=PATIENCE))
    except (ValueError, TypeError) as error:
        example = "Give `local`, or an address like tcp://10.0.0.1:8786; tls:// needs certificates in Dask's settings"
        raise UsageError(f"Cannot use {layout.cluster} as a cluster ({error}). {example}.") from None
    except OSError:
        remedy = "Start `dask scheduler` there, or give its address with --cluster"
        raise SearchbotError(f"No Dask scheduler answers at {layout.cluster}. {remedy}.") from None


def _gather_workers(client: Any, folder: Path, layout: Layout) -> dict[str, Disk]:
    """Wait a little for the workers of missing shards, or for a new folder to have a worker for each."""
    deadline = time.monotonic() + (0 if layout.cluster == LOCAL else PATIENCE)
    while True:
        answers = client.run(look_around, folder.absolute(), layout.cluster != LOCAL, on_error="return")
        disks = {worker: answer for worker, answer in sorted(answers.items()) if isinstance(answer, Disk)}
        held = {place.number for disk in disks.values() for place in disk.shards.values()}
        if len(held if layout.placed else disks) >= layout.shards or time.monotonic() > deadline:
            break
        time.sleep(0.2)
    for worker, answer in answers.items():
        if isinstance(answer, SearchbotError):
            raise SearchbotError(f"On the worker {worker}: {answer}")
        if isinstance(answer, ImportError) or (worker in disks and answer.release != version("searchbot")):
            remedy = f"Install release {version('searchbot')} there, with the `cluster` extra, and start it again"
            raise SearchbotError(f"The worker {worker} does not have this release of Searchbot. {remedy}.")
    if not disks:
        raise SearchbotError(f"No worker has joined {layout.cluster}. Run `dask worker {layout.cluster}`.")
    return disks


def _assign(disks: Mapping[str, Disk], layout: Layout) -> list[_Post]:
    """Among the workers that have a shard, or among all for a new one, the least busy gets it."""
    for disk in disks.values():
        if any(place.collection != layout.collection for place in disk.shards.values()):
            remedy = "Move them away, or start that machine's worker with another SEARCHBOT_DATA"
            raise SearchbotError(f"{disk.folder} on {disk.machine} holds the shards of another folder. {remedy}.")
    posts, missing = [], []
    load: Counter[str] = Counter()
    for number in range(layout.shards):
        place = Place(layout.collection, number, layout.shards)
        paths = {worker: path for worker, disk in disks.items() for path, held in disk.shards.items() if held == place}
        if len(copies := sorted({f"{path} on {disks[worker].machine}" for worker, path in paths.items()})) > 1:
            raise SearchbotError(f"Shard {number} is in {' and in '.join(copies)}. Move the older copy away.")
        if not paths and layout.placed:
            missing.append(str(number))
            continue
        paths = paths or {worker: disk.folder / SHARDS / str(number) for worker, disk in disks.items()}
        worker = min(paths, key=load.__getitem__)
        load[worker] += 1
        posts.append(_Post(worker, paths[worker], place))
    if missing:
        local = layout.cluster == LOCAL
        remedy = "Give --cluster the scheduler's address" if local else "Start `dask worker` on the machine that has it"
        raise SearchbotError(f"No worker of {layout.cluster} holds shard {', '.join(missing)}. {remedy}.")
    return posts


class DaskCrew:
    def __init__(self, client: Any, posts: Sequence[_Post], config: PackedConfig) -> None:
        self._client, self._posts, self._config = client, posts, config

    @contextmanager
    def team(self, make: Make[Job]) -> Iterator[Team[Job]]:
        submit = self._client.submit
        futures = [submit(Resident, actor=True, pure=False, workers=[post.worker]) for post in self._posts]
        actors: list[Any] = []
        try:
            actors = [self._wait(post, future) for post, future in zip(self._posts, futures, strict=True)]
            self._call(actors, "start", [(make, post.folder, post.place, self._config) for post in self._posts])
            yield Team(len(actors), lambda steps: self._call(actors, "step", steps))
            self._call(actors, "end", [None] * len(actors))
        except BaseException:
            self._dismiss(actors)
            raise
        finally:
            with suppress(OSError):
                self._client.cancel(futures)

    def _dismiss(self, actors: Sequence[Any]) -> None:
        """Give the shards that are left a moment to drop their locks, so that the command can be repeated at once."""
        with suppress(OSError, RuntimeError, CancelledError):
            present = self._present() or ()
            left = [actor for post, actor in zip(self._posts, actors, strict=False) if post.worker in present]
            deadline = time.monotonic() + PATIENCE
            for ending in [actor.end(pickle.dumps(None)) for actor in left]:
                ending.result(timeout=max(deadline - time.monotonic(), 0.1))

    def _call(self, actors: Sequence[Any], method: str, messages: Sequence[object]) -> list[Any]:
        pending = []
        for post, actor, message in zip(self._posts, actors, messages, strict=True):
            try:
                pending.append(getattr(actor, method)(pickle.dumps(message, pickle.HIGHEST_PROTOCOL)))
            except RuntimeError:
                raise _lost(post) from None
        answers = []
        for post, future in zip(self._posts, pending, strict=True):
            answers.append(answer := pickle.loads(self._wait(post, future)))
            if isinstance(answer, Failure):
                kind = {2: UsageError, 75: BusyError}.get(answer.status, SearchbotError)
                raise kind(f"Shard {post.place.number}, on {post.worker}: {answer.sentence}")
        return answers

    def _wait(self, post: _Post, future: Any) -> Any:
        """A step may take hours, so there is no time limit. The scheduler knows when a worker has gone."""
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                self._check_workers()
            except (OSError, CancelledError, distributed.KilledWorker):
                self._check_workers()
                raise _lost(post) from None

    def _present(self) -> set[str] | None:
        """The workers, or None if the scheduler has gone."""
        try:
            return set(self._client.nthreads()) if self._client.status == "running" else None
        except OSError:
            return None

    def _check_workers(self) -> None:
        if (present := self._present()) is None:
            raise SearchbotError(f"The Dask scheduler was lost. Start it and its workers again, {_AGAIN}")
        for post in self._posts:
            if post.worker not in present:
                raise _lost(post)


_AGAIN = "then repeat this command: it goes on with nothing lost."


def _lost(post: _Post) -> SearchbotError:
    return SearchbotError(f"The worker of shard {post.place.number}, {post.worker}, was lost. Start it again, {_AGAIN}")
