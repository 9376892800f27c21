"""A folder of pages, read as a web server would serve it."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from indexer.analysis.canonical import canonical
from indexer.store.page import Page, PageRecord, Raw
from searchbot.archives.records import MAX_RECORD, TOO_LARGE, ArchiveRecord, BadRecord, Redirect, Skipped, from_raw
from searchbot.config.content import Extraction
from searchbot.content.parser import filetype_of

_TYPES = {
    **dict.fromkeys([".html", ".htm", ".xhtml", ".shtml"], "text/html"),
    **dict.fromkeys([".txt", ".md"], "text/plain"),
    ".pdf": "application/pdf",
}
# What a browser leaves unescaped in a link's path.
_SAFE = "/!$&'()*+,;=:@"


def read_folder(root: Path, base_url: str, no_dedup: bool, config: Extraction) -> Iterator[ArchiveRecord]:
    unlisted: list[OSError] = []
    for folder, folders, files in os.walk(root, onerror=unlisted.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in sorted(Path(folder, name) for name in files if not name.startswith(".")):
            name = quote(os.fsencode(path.relative_to(root).as_posix()), _SAFE)
            url = canonical(f"{base_url.removesuffix('/')}/{name}")
            too_long = BadRecord(str(path), "its URL is too long; rename it")
            record = _read_file(path, url, no_dedup, config) if url else too_long
            yield record
            if isinstance(record, PageRecord) and path.name in ("index.html", "index.htm"):  # links point to its folder
                yield Redirect(record.page.url.removesuffix(path.name), record.page.url)
    for error in unlisted:
        yield BadRecord(str(error.filename), f"{error.strerror}; check its permissions")


def _read_file(path: Path, url: str, no_dedup: bool, config: Extraction) -> ArchiveRecord:
    content_type = _TYPES.get(path.suffix.lower(), "")
    try:
        if not path.is_file():
            return Skipped("not HTML, text or PDF")
        with path.open("rb") as file:
            # A mirrored page may have no known suffix, as `about` or `view.php?id=3`: sniff its first bytes.
            if not content_type and not filetype_of("", file.read(1024)):
                return Skipped("not HTML, text or PDF")
            status = path.stat()
            if status.st_size > MAX_RECORD:
                return BadRecord(str(path), f"{TOO_LARGE}; move it out of the folder")
            file.seek(0)
            raw = Raw(file.read(), (("Content-Type", content_type),) if content_type else (), status.st_mtime)
    except OSError as error:
        return BadRecord(str(path), f"{error.strerror}; check its permissions")
    return from_raw(str(path), PageRecord(Page(url), raw, no_dedup=no_dedup), config)
