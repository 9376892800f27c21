"""`searchbot index`."""

import click

from searchbot.cli.options import Invocation, subcommand


@subcommand("index", "", "--rebuild")
@click.option("--rebuild", is_flag=True, help="Start afresh. The old index is searchable until the new one is whole.")
@click.option("--merge", is_flag=True, help="Leave one segment.")
@click.option("--cluster", metavar="ADDRESS|local", help="The Dask scheduler that runs the shards; remembered.")
def command(run: Invocation, rebuild: bool, merge: bool, cluster: str | None) -> None:
    """Bring the index up to date with the page store."""
    from indexer.indexing.shard_update import IndexOptions

    result = run.collection(cluster=cluster).index(IndexOptions(rebuild, merge), run.console.progress)
    done = f"Indexed {result.indexed:,} and dropped {result.deleted:,}" if result.committed else "Nothing to do"
    run.console.note(f"{done}. The index is up to date: pages {result.pages:,}, segments {result.segments}.")
