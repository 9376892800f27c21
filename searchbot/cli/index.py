"""`searchbot index`."""

from typing import TYPE_CHECKING

import click

from indexer.config import FILE_NAME
from indexer.errors import ModelError, UsageError
from searchbot.cli.options import Invocation, open_collection, subcommand
from searchbot.config import Config, load_config

if TYPE_CHECKING:
    from searchbot.collection.shard import Shard


@subcommand("index", "", "--rebuild", "--meaning --max-time 3600")
@click.option("--rebuild", is_flag=True, help="Start afresh. The old index is searchable until the new one is whole.")
@click.option("--merge", is_flag=True, help="Leave one segment.")
@click.option("--meaning/--no-meaning", default=None, help="Search by meaning too; remembered.  [default: off]")
@click.option("--max-time", type=float, metavar="S", help="Stop embedding after so many seconds. The next run goes on.")
@click.option("--wait", is_flag=True, help="Wait for a running indexer, and do not fail.")
@click.option("--follow", is_flag=True, help="Keep running, and index the words of pages as they are stored.")
@click.option("--cluster", metavar="ADDRESS|local", help="The Dask scheduler that runs the shards; remembered.")
def command(
    run: Invocation,
    rebuild: bool,
    merge: bool,
    meaning: bool | None,
    max_time: float | None,
    wait: bool,
    follow: bool,
    cluster: str | None,
) -> None:
    """Bring the index up to date with the page store.

    With meaning on, the words are committed first, and then the new passages are embedded.
    """
    from indexer.indexing.shard_update import IndexOptions
    from searchbot.collection.reprocessing import upgrade_pages

    if max_time is not None and not max_time >= 0:  # This refuses NaN too.
        raise UsageError("The option max-time must be a number of seconds, 0 or more.")
    if follow:
        if rebuild or merge or cluster or meaning is not None or max_time is not None:
            raise UsageError("--follow takes no other option. Run `searchbot index` with those first.")
        _follow(run)
    collection, console = run.collection(cluster=cluster), run.console
    upgrade_pages(collection, console)
    result = collection.index(IndexOptions(rebuild, merge, wait=wait, meaning=meaning), console.progress)
    done = f"Indexed {result.indexed:,} and dropped {result.deleted:,}" if result.committed else "Nothing to do"
    console.note(f"{done}. The index is up to date: pages {result.pages:,}, segments {result.segments}.")
    if result.meaning:
        if _has_lost_settings(run) and any(collection.each(_has_other_model)):
            raise ModelError(
                f"{run.folder / FILE_NAME} was missing, and it named the index's model. The vectors are kept, and new "
                "pages are found by words. Put the file back, or make an empty one to change to the default model."
            )
        new, embedded, passages, withheld = collection.embed(
            max_time, console.progress, download_bar=console.draws_bars
        )
        rest = f" Private or restricted, and not sent without [meaning] send_private: {withheld:,}." if withheld else ""
        rest += "" if embedded + withheld == passages else " Run `searchbot index` again for the rest."
        console.note(f"Embedded {new:,}. Passages with vectors: {embedded:,} of {passages:,}.{rest}")
        if new:
            console.tell(note=f"Passages that can be searched by meaning: {embedded:,} of {passages:,}.")


def _has_lost_settings(run: Invocation) -> bool:
    """Test whether the settings file is missing, or was put back only after the run had taken the defaults."""
    if not (run.folder / FILE_NAME).exists():
        return True
    return run.config.meaning == Config().meaning != load_config(run.folder).meaning


def _has_other_model(shard: "Shard") -> bool:
    """Test whether a shard's vectors are of another model than the Hugging Face name in its settings."""
    from indexer.index.summary import summarize

    embeddings = (index := summarize(shard.folder)) and index.embeddings
    return bool(embeddings and embeddings.model and embeddings.source != shard.config.meaning.model)


def _follow(run: Invocation) -> None:
    from searchbot.config.live import LiveConfig
    from searchbot.running import follower

    config = LiveConfig(run.folder, run.config)
    follower.follow(lambda: open_collection(run.folder, config.current()), run.console)
