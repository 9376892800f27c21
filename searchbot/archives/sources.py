"""The records of a path, or of the store itself."""

from collections.abc import Iterator
from pathlib import Path

from indexer.errors import SearchbotError, UsageError
from indexer.store.page import PageRecord
from indexer.store.page_schema import NOT_REMOVED
from indexer.store.store import PageStore
from searchbot.archives.records import ArchiveRecord, BadRecord, Redirect, from_raw, unzipped
from searchbot.config.content import Extraction

_JSON_LINES = (".jsonl", ".ndjson", ".json", ".jl")


def check_path(path: Path, base_url: str | None) -> None:
    """Refuse a path that cannot be imported, before the import begins."""
    if not path.exists():
        raise SearchbotError(f"There is no {path}. Check the path.")
    if path.is_dir():
        if base_url is None:
            raise UsageError(f"{path} is a folder. Pass --base-url with the URL at which it is served.")
    elif path.is_file() and _suffix(path) not in (".warc", *_JSON_LINES):
        raise UsageError(f"{path} is not named .jsonl or .warc. Rename it, or for single pages import their folder.")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_path(path: Path, base_url: str | None, no_dedup: bool, config: Extraction) -> Iterator[ArchiveRecord]:
    """Each reader is loaded only when it is needed. A pipe is taken for JSON Lines."""
    if base_url and path.is_dir():
        from searchbot.archives.folder import read_folder

        yield from read_folder(path, base_url, no_dedup, config)
        return
    if _suffix(path) == ".warc":
        from searchbot.archives.warc import read_warc as read
    else:
        from searchbot.archives.jsonl import read_jsonl as read
    try:
        with unzipped(path) as file:
            yield from read(file, str(path), no_dedup, config)
    except OSError as error:
        yield BadRecord(str(path), f"{error.strerror or error}; check the file and its permissions")


def exported(store: PageStore, with_raw: bool) -> Iterator[PageRecord]:
    """Every page that is not gone or removed."""
    for url in store.urls(NOT_REMOVED):
        if entry := store.entry(url, with_raw=with_raw):
            yield entry


def redirects(store: PageStore) -> Iterator[Redirect]:
    """The redirects whose targets are stored. They are exported because a link to one counts for its target."""
    return (Redirect(url, target) for url, target in store.redirects() if target)


def reparsed_records(store: PageStore, config: Extraction) -> Iterator[ArchiveRecord]:
    """Every live page, from its raw form if it has one. One that no longer parses keeps its earlier text."""
    for url in store.urls():
        if entry := store.entry(url):
            record = from_raw(url, entry, config) if entry.raw else entry
            if isinstance(record, BadRecord):
                yield record
            yield record if isinstance(record, PageRecord) else entry
