"""`searchbot export`."""

import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

import click

from indexer.store.page import Entry
from searchbot.cli.options import Invocation, subcommand


@subcommand("export", "> pages.jsonl", "--format warc | gzip > pages.warc.gz")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "warc"]),
    default="jsonl",
    show_default=True,
    help="jsonl has each page's text and links; warc loses nothing.",
)
def command(run: Invocation, form: str) -> None:
    """Write the stored pages to standard output.

    Duplicates are included. Pages that are gone or removed are not.
    """
    from indexer.store.database import begin_snapshot, connect
    from indexer.store.store import PageStore
    from searchbot.archives.sources import exported, redirects

    with closing(connect(run.folder)) as db:
        begin_snapshot(db)  # a crawl may go on meanwhile
        store = PageStore(db)

        def entries() -> Iterator[Entry]:
            for done, entry in enumerate(exported(store, with_raw=form == "warc")):
                if not done % 64 and not sys.stdout.isatty():
                    run.console.progress("Exporting", done, None)
                yield entry

        if form == "warc":
            from searchbot.archives.warc import write_warc

            write_warc(chain(entries(), redirects(store)), sys.stdout.buffer)
        else:
            from searchbot.archives.jsonl import write_jsonl

            write_jsonl(store, entries(), sys.stdout.buffer)
        sys.stdout.buffer.flush()
