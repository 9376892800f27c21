"""`searchbot inspect`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from indexer.printable import printable
from searchbot.cli.options import Invocation, subcommand

if TYPE_CHECKING:
    from searchbot.reports.url_status import UrlStatus


@subcommand("inspect", "https://example.com/about")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(run: Invocation, url: str, as_json: bool) -> None:
    """Say what is known of a URL, and why it is or is not searchable."""
    from contextlib import closing

    from indexer.store.database import connect
    from indexer.store.store import PageStore
    from searchbot.frontier.seedlist import resolve_url
    from searchbot.reports.url_status import read_url_status

    with closing(connect(run.folder)) as db:
        url = resolve_url(PageStore(db), url)
    print_url_status(read_url_status(run.folder, url, run.config.crawl), as_json)


def print_url_status(url_status: "UrlStatus", as_json: bool) -> None:
    from searchbot.reports.tables import url_status_lines

    print(
        json.dumps(asdict(url_status), indent=2) if as_json else "\n".join(map(printable, url_status_lines(url_status)))
    )
