"""`searchbot seeds`."""

from contextlib import closing

import click

from indexer.printable import printable
from searchbot.cli.options import Invocation, subcommand
from searchbot.frontier.options import SeedOptions


@subcommand("seeds", "", "--forget https://example.com/")
@click.option("--forget", "urls", metavar="URL", multiple=True, help="Drop a seed, with the pages only it leads to.")
def command(run: Invocation, urls: tuple[str, ...]) -> None:
    """List the remembered seeds and their options."""
    from indexer.store.database import connect, writer_lock
    from indexer.store.store import PageStore
    from searchbot.frontier.seedlist import parse_seed
    from searchbot.frontier.seeds import forget, list_seeds

    with closing(connect(run.folder)) as db:
        if not urls:
            print_seeds(list_seeds(db))
            return
        with writer_lock(run.folder):
            retired = forget(PageStore(db), [parse_seed(url).url for url in urls], run.config.crawl)
    advice = " Run `searchbot index` to take them out of search." * bool(retired)
    run.console.note(f"Forgotten, with {retired:,} page{'s' * (retired != 1)}.{advice}")


def print_seeds(seeds: dict[str, SeedOptions]) -> None:
    for url, options in seeds.items():
        print(printable(f"{url} {options.as_flags()}"))
