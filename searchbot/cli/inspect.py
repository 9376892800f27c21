"""`searchbot inspect`."""

import json
from dataclasses import asdict

import click

from indexer.printable import printable
from searchbot.cli.options import Invocation, subcommand


@subcommand("inspect", "https://example.com/about")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(run: Invocation, url: str, as_json: bool) -> None:
    """Say what is known of a URL, and why it is or is not searchable."""
    from searchbot.collection.pages import inspect_page
    from searchbot.reports.tables import url_status_lines

    status = inspect_page(run.collection(), url)
    print(json.dumps(asdict(status), indent=2) if as_json else "\n".join(map(printable, url_status_lines(status))))
