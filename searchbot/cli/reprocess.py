"""`searchbot reprocess`."""

from contextlib import closing

from searchbot.cli.options import Invocation, subcommand


@subcommand("reprocess", "")
def command(run: Invocation) -> int:
    """Read the stored pages again, with no network.

    Run it after changing [extraction], [dedup] or [words] in searchbot.toml, and then run `index`.
    """
    from indexer.analysis.analyzer import load_analyzer
    from indexer.store.analysis import begin_reprocessing, record_analyzer
    from indexer.store.database import connect, writer_lock
    from indexer.store.store import PageStore
    from searchbot.archives.batches import store_records
    from searchbot.archives.sources import reparsed_records

    with closing(connect(run.folder)) as db, writer_lock(run.folder):
        store = PageStore(db)
        analyzer = load_analyzer(run.config.words)
        total = store.count()
        begin_reprocessing(store)
        tally = store_records(
            store,
            reparsed_records(store, run.config.extraction),
            analyzer,
            run.config.dedup,
            lambda fault: run.console.error(f"{fault.location} keeps its earlier text, because {fault.reason}."),
            lambda done: run.console.progress("Reprocessing", done, total),
        )
        record_analyzer(store, analyzer)
    run.console.note(f"Reprocessed {tally}. Run `searchbot index` to bring search up to date.")
    return 1 if tally.faults else 0
