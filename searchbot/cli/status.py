"""`searchbot status`."""

import json
from dataclasses import asdict

import click

from indexer.errors import UsageError
from searchbot.cli.options import Invocation, subcommand
from searchbot.console import printable


@subcommand("status", "", "--max-age 26 --quiet")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--max-age", type=float, metavar="HOURS", help="Exit 1 if the last good crawl or index run is older.")
def command(run: Invocation, as_json: bool, max_age: float | None) -> int:
    """Show counts by state and host, the index's freshness, the last runs and the commonest errors.

    With --max-age and --quiet, nothing is printed while all is well.
    """
    from searchbot.cluster.status import folder_status
    from searchbot.reports.status import staleness
    from searchbot.reports.tables import status_lines

    if max_age is not None and not max_age >= 0:
        raise UsageError("The option max-age must be a number of hours, 0 or more.")
    status = folder_status(run.folder, run.config)
    faults = [] if max_age is None else staleness(status, max_age)
    if as_json:
        print(json.dumps(asdict(status), indent=2))
    elif max_age is None or faults or not run.console.quiet:
        print("\n".join(map(printable, status_lines(status))))
    for fault in faults:
        run.console.error(fault)
    return 1 if faults else 0
