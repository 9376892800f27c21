"""A folder of pages, as the product reads it."""

from collections.abc import Iterator
from pathlib import Path

from indexer.store.page import Page, PageRecord
from searchbot.archives.folder import read_folder
from searchbot.archives.parsing import parsed
from searchbot.config.content import Extraction


def pages_of(folder: Path) -> Iterator[Page]:
    files = read_folder(folder, f"https://{folder.name.lower()}.example/", False)
    for _, (record, *_) in parsed(files, Extraction(), 600):
        if isinstance(record, PageRecord) and record.page.filetype == "html":
            yield record.page
