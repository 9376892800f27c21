"""`searchbot inspect`."""

import json
from dataclasses import asdict

import click

from indexer.printable import printable
from searchbot.cli.options import Invocation, subcommand


@subcommand("inspect", "https://example.com/about")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--full", is_flag=True, help="Print all of the outline and the text, and not only their start.")
def command(run: Invocation, url: str, as_json: bool, full: bool) -> None:
    """Say what is known of a URL, why it is or is not searchable, and what was read from it."""
    from searchbot.collection.pages import inspect_page
    from searchbot.reports.tables import url_status_lines

    status = inspect_page(run.collection(), url)
    lines = map(printable, url_status_lines(status, full))
    print(json.dumps(asdict(status), indent=2) if as_json else "\n".join(lines))
