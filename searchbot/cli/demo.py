"""`searchbot demo`."""

import shutil
import signal
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from searchbot.cli.options import Invocation, subcommand
from searchbot.cli.status import folder_status
from searchbot.config import Config, load_config
from searchbot.console import Console

_QUERIES = ("green tea temperature", "乌龙茶 冲泡")


@subcommand("demo", "", "--serve --port 8000")
@click.option("--serve/--no-serve", default=None, help="End by serving the search page.  [default: on a terminal]")
@click.option("--port", default=0, type=click.IntRange(0, 65535), metavar="N", help="The page's.  [default: any]")
def command(run: Invocation, serve: bool | None, port: int) -> int:
    """Crawl, index and search a bundled sample site.

    It needs no network, and works in a temporary folder: the data folder is left alone.
    """
    from searchbot.sample import CONFIG, hosted_sample

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the folder is still cleared away
    with TemporaryDirectory(prefix="searchbot-demo-") as scratch, hosted_sample() as url:
        folder = Path(scratch)
        shutil.copy(CONFIG, folder)
        config = load_config(folder)
        if not _build(url, folder, config, run.console):
            return 1
        _show_searches(folder)
        run.console.note("For a site of your own: `searchbot crawl URL`, `searchbot index`, `searchbot serve`.")
        if serve or (serve is None and sys.stdin.isatty() and sys.stdout.isatty()):
            _serve(folder, config, port, run.console)
    return 0


def _build(url: str, folder: Path, config: Config, console: Console) -> bool:
    from indexer.indexing.update import update_index
    from searchbot.crawling.launch import crawl
    from searchbot.frontier.options import CrawlOptions, Seed

    console.note(f"Crawling the sample site at {url}.")
    outcome = crawl(folder, config, CrawlOptions.of(seeds=(Seed(url),), delay=0), console.progress)
    if outcome.errors:
        outcome.report(console)
        return False
    console.note(f"Indexed {update_index(folder, config, console.progress).pages} pages.")
    return True


def _show_searches(folder: Path) -> None:
    from indexer import Searcher
    from searchbot.cli.listing import listing

    with Searcher(folder, compiled=False) as searcher:
        for query in _QUERIES:
            click.echo(f"\n$ searchbot search {query}\n\n{listing(searcher.search(query, 3))}")
    click.echo()


def _serve(folder: Path, config: Config, port: int, console: Console) -> None:
    from indexer import Searcher
    from searchbot.web.server import listen, serve

    searcher = partial(Searcher, folder, compiled=False)  # so few pages are not worth a wait for the compiler
    serve(listen("127.0.0.1", port), searcher, partial(folder_status, folder), config.serve, console)
