"""The analysis that cut the store's pages. It holds until `reprocess` has cut them all again."""

from indexer.analysis.analysis import Analysis, load_analysis, recipe_of
from indexer.arrayfile import ArrayFile
from indexer.config import Words
from indexer.store.database import FILE_NAME, transaction
from indexer.store.store import PageStore


def stored_analysis(store: PageStore, config: Words) -> Analysis:
    """A new store takes the configured analysis."""
    if data := store.meta("analysis"):
        return Analysis(ArrayFile(data, f"the analysis in {FILE_NAME}"))
    analysis = load_analysis(config)
    record_analysis(store, analysis)
    return analysis


def record_analysis(store: PageStore, analysis: Analysis) -> None:
    with transaction(store.db):
        store.set_meta("analysis", analysis.file.data.tobytes())
        store.set_meta("recipe", analysis.recipe)
        store.set_meta("reprocessing", False)


def begin_reprocessing(store: PageStore) -> None:
    """Until `record_analysis`, pages may be cut in two ways, and a killed run must not pass for a finished one."""
    store.set_meta("reprocessing", True)


def analysis_is_current(store: PageStore, config: Words) -> bool:
    """False when it takes `reprocess` to cut every page as configured."""
    return store.meta("recipe") in (None, recipe_of(config)) and not store.meta("reprocessing")
