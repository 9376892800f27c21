"""`searchbot inspect`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from indexer.printable import printable
from searchbot.cli.options import Invocation, subcommand

if TYPE_CHECKING:
    from searchbot.reports.fate import Fate


@subcommand("inspect", "https://example.com/about")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(run: Invocation, url: str, as_json: bool) -> None:
    """Say what is known of a URL, and why it is or is not searchable."""
    from contextlib import closing

    from indexer.store.database import connect
    from indexer.store.store import PageStore
    from searchbot.frontier.seedlist import page_meant
    from searchbot.reports.fate import read_fate

    with closing(connect(run.folder)) as db:
        url = page_meant(PageStore(db), url)
    print_fate(read_fate(run.folder, url, run.config.crawl), as_json)


def print_fate(fate: "Fate", as_json: bool) -> None:
    from searchbot.reports.tables import fate_lines

    print(json.dumps(asdict(fate), indent=2) if as_json else "\n".join(map(printable, fate_lines(fate))))
