"""`searchbot index`."""

import click

from indexer.shards import is_sharded
from searchbot.cli.options import Invocation, subcommand


@subcommand("index", "", "--rebuild")
@click.option("--rebuild", is_flag=True, help="Start afresh. The old index is searchable until the new one is whole.")
@click.option("--merge", is_flag=True, help="Leave one segment.")
@click.option("--cluster", metavar="ADDRESS|local", help="The Dask scheduler that runs the shards; remembered.")
def command(run: Invocation, rebuild: bool, merge: bool, cluster: str | None) -> None:
    """Bring the index up to date with the page store."""
    from indexer.indexing.update import update_index

    if cluster or is_sharded(run.folder):
        from indexer.indexing.shard_update import IndexOptions
        from searchbot.cluster.executor import workers
        from searchbot.cluster.index import index_shards
        from searchbot.cluster.layout import read_layout

        connection = workers(run.folder, run.config, read_layout(run.folder, cluster))
        outcome = index_shards(run.folder, connection, IndexOptions(rebuild, merge), run.console.progress)
    else:
        outcome = update_index(run.folder, run.config, rebuild=rebuild, merge=merge, progress=run.console.progress)
    done = f"Indexed {outcome.indexed:,} and dropped {outcome.deleted:,}" if outcome.committed else "Nothing to do"
    run.console.note(f"{done}. The index is up to date: pages {outcome.pages:,}, segments {outcome.segments}.")
