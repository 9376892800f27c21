"""Giving every shard the same job, step by step. A job is an object that lives where the shard is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

from indexer.errors import SearchbotError
from indexer.shards import LAYOUT, Layout, shards_in
from searchbot.cluster import NEEDS_EXTRA
from searchbot.cluster.layout import read_layout
from searchbot.cluster.shard import Shard
from searchbot.config import Config

Job = TypeVar("Job")
Item = TypeVar("Item")
Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")
Step = Callable[[Any], Any]  # takes a shard's job
Make = Callable[[Shard], Job]


class _Bound:
    """A step with its arguments, in a form that can be pickled."""

    def __init__(self, step: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
        self._step, self._arguments, self._keywords = step, arguments, keywords

    def __call__(self, job: Any) -> Any:
        return self._step(job, *self._arguments, **self._keywords)


class Team(Generic[Job]):
    """One job on each shard. Answers are in the order of the shards."""

    def __init__(self, size: int, run: Callable[[Sequence[Step]], list[Any]]) -> None:
        self.size, self._run = size, run

    def each(
        self,
        step: Callable[Concatenate[Job, Arguments], Answer],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> list[Answer]:
        return self._run([_Bound(step, *arguments, **keywords)] * self.size)

    def map(self, step: Callable[[Job, Item], Answer], items: Iterable[Item]) -> list[Answer]:
        """Each shard gets its own item."""
        return self._run([_Bound(step, item) for item in items])


class Crew(Protocol):
    def team(self, make: Make[Job]) -> AbstractContextManager[Team[Job]]: ...


class LocalCrew:
    """Works on the shards beneath a folder, one after another, in this process."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._shards, self._config = shards_in(folder), config

    @contextmanager
    def team(self, make: Make[Job]) -> Iterator[Team[Job]]:
        with ExitStack() as stack:
            jobs = [make(Shard(folder, place, self._config, stack)) for folder, place in self._shards.items()]
            yield Team(len(jobs), lambda steps: [step(job) for step, job in zip(steps, jobs, strict=True)])


def workers(folder: Path, config: Config, layout: Layout) -> AbstractContextManager[Crew]:
    try:
        from searchbot.cluster.scheduler import hire
    except ModuleNotFoundError:
        raise SearchbotError(NEEDS_EXTRA) from None
    return hire(folder, config, layout)


def is_whole(folder: Path) -> bool:
    """Whether all shards are beneath the folder."""
    places = list(shards_in(folder).values())
    return bool(places) and len(places) == places[0].count


@contextmanager
def nearest_crew(folder: Path, config: Config) -> Iterator[Crew]:
    """For light work, which needs Dask only to reach shards that are elsewhere."""
    if is_whole(folder) or not (folder / LAYOUT).exists():
        yield LocalCrew(folder, config)
    else:
        with workers(folder, config, read_layout(folder)) as crew:
            yield crew


def _itself(shard: Shard) -> Shard:
    return shard


def on_each(
    crew: Crew,
    task: Callable[Concatenate[Shard, Arguments], Answer],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> list[Answer]:
    """A job of one step."""
    with crew.team(_itself) as team:
        return team.each(task, *arguments, **keywords)
