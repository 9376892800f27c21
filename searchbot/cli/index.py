import click

from searchbot.cli.options import Invocation, subcommand


@subcommand("index", "", "--rebuild")
@click.option("--rebuild", is_flag=True, help="Start afresh. The old index is searchable until the new one is whole.")
@click.option("--merge", is_flag=True, help="Leave one segment.")
def command(run: Invocation, rebuild: bool, merge: bool) -> None:
    """Bring the index up to date with the page store."""
    from indexer.build.update import update_index

    outcome = update_index(run.folder, run.config, rebuild=rebuild, merge=merge, progress=run.console.progress)
    done = f"Indexed {outcome.indexed:,} and dropped {outcome.deleted:,}" if outcome.committed else "Nothing to do"
    run.console.note(f"{done}. The index is up to date: pages {outcome.pages:,}, segments {outcome.segments}.")
