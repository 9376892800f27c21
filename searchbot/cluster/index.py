"""An index run of all the shards, which ends in one commit."""

from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from indexer.errors import SearchbotError
from indexer.indexing.pagerank import TOLERANCE
from indexer.indexing.shard_update import IndexOptions, ShardUpdate, resolve
from indexer.indexing.update import UpdateResult, indexing_has_begun
from indexer.jobs import ShardJobs
from indexer.locks import hold
from indexer.progress import Progress, silent
from indexer.shards import GENERATION, Generation, read_record
from searchbot.cluster.executor import ShardExecutor
from searchbot.cluster.layout import write_record
from searchbot.cluster.reposts import mark_reposts
from searchbot.collection.shard import Shard


def index_shards(
    folder: Path, connection: AbstractContextManager[ShardExecutor], options: IndexOptions, progress: Progress = silent
) -> UpdateResult:
    with hold(folder / "index.lock", "index run", wait=options.wait), connection as executor:
        progress("Finding reposts", 0, None)
        mark_reposts(folder, executor)
        published = read_record(folder / GENERATION, Generation) or Generation()
        with executor.start(partial(_begin, published=published.number, options=options)) as jobs:
            standings = jobs.each(ShardUpdate.standing)
            if len({standing.recipe for standing in standings}) > 1:
                raise SearchbotError("The shards' pages are not cut into words alike. Run `searchbot reprocess`.")
            if all(standing.current and standing.edition == published.number for standing in standings):
                return _together(jobs.each(ShardUpdate.stay))
            progress("Ranking links", 0, None)
            total = _rank(jobs)
            edition = Generation(1 + max(published.number, *(standing.edition for standing in standings)))
            progress("Indexing", 0, None)
            jobs.each(ShardUpdate.prepare, edition.number, total)
            # The commit point. Before it every shard answers from the last edition, and after it from this one.
            write_record(folder / GENERATION, edition)
            return _together(jobs.each(ShardUpdate.promote))


def has_begun(shard: Shard) -> bool:
    return indexing_has_begun(shard.folder)


def _begin(shard: Shard, published: int, options: IndexOptions) -> ShardUpdate:
    shard.stack.enter_context(hold(shard.folder / "index.lock", "index run", wait=options.wait))
    return ShardUpdate(shard.folder, shard.store, shard.config, published, options, shard.check_cancelled)


def _rank(jobs: ShardJobs[ShardUpdate]) -> float:
    """Returns the sum of all scores, which the iteration keeps only near to 1."""
    surveys = jobs.each(ShardUpdate.survey)
    pages = sum(len(survey.node_table.ids) for survey in surveys)
    inlinks = jobs.map(partial(ShardUpdate.link, count=jobs.size, pages=pages), resolve(surveys))
    del surveys
    rounds = jobs.map(ShardUpdate.receive, zip(*inlinks, strict=True))
    del inlinks
    while pages and sum(each.change for each in rounds) > TOLERANCE * sum(each.total for each in rounds):
        step = partial(ShardUpdate.rank, share=sum(each.spare for each in rounds) / pages)
        rounds = jobs.map(step, zip(*(each.flows for each in rounds), strict=True))
    return sum(each.total for each in rounds)


def _together(outcomes: list[UpdateResult]) -> UpdateResult:
    counts = ("indexed", "deleted", "pages", "segments")
    return UpdateResult(outcomes[0].committed, *(sum(getattr(each, name) for each in outcomes) for name in counts))
