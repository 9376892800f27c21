"""WARC files, through warcio.

An export has a `response` record for each fetched page and redirect, and a `resource` record of JSON for
each page that was imported as text. What the store knows beside a response is JSON in one extension field.
"""

import io
import json
import logging
import re
import time
from collections.abc import Iterator
from contextlib import redirect_stderr
from datetime import UTC, datetime
from http.client import responses
from typing import Any, BinaryIO
from urllib.parse import quote

import orjson
from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeaders, StatusAndHeadersParserException
from warcio.warcwriter import WARCWriter

from indexer.analysis.canonical import canonical
from indexer.store.page import Page, PageRecord, Raw
from searchbot.archives.json_record import RecordError, from_object, to_object
from searchbot.archives.records import (
    GZIP_ERRORS,
    MAX_RECORD,
    TOO_LARGE,
    ArchiveRecord,
    BadRecord,
    Redirect,
    Skipped,
    from_raw,
)
from searchbot.config.content import Extraction
from searchbot.content.parser import filetype_of

_FIELD = "Searchbot-Page"
_TEXT_RECORD = "application/vnd.searchbot.page+json"
_DESCRIBED = ("url", "_id", "category", "depth", "no_dedup")
# These headers describe the body on the wire, and the store holds it decoded.
_FRAMING = ("content-encoding", "transfer-encoding", "content-length")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_TOKEN = re.compile(r"[!#-'*+.0-9A-Z^-z|~-]+")
# warcio raises AttributeError for a record that has no target, and OverflowError for an absurd length.
_BROKEN = (ArchiveLoadFailed, StatusAndHeadersParserException, AttributeError, OverflowError, *GZIP_ERRORS)

# warcio logs what it repairs, such as a space in a URL. On standard error that would look like a failure.
logging.getLogger("warcio").addHandler(logging.NullHandler())


def read_warc(file: io.BufferedIOBase, name: str, no_dedup: bool, config: Extraction) -> Iterator[ArchiveRecord]:
    records, number = WARCIterator(file), 0
    while True:
        number += 1
        location = f"{name}, record {number}"
        try:
            with redirect_stderr(io.StringIO()) as complaints:  # warcio prints what it cannot decode
                if (record := next(records, None)) is None:
                    return
                found = _read(record, no_dedup)
                records.read_to_end()
            if record.length is None or record.raw_stream.limit:
                raise EOFError
            if complaints.getvalue():
                raise RecordError("its length or its compression is not as its headers say; fetch it again")
        except RecordError as error:
            found = BadRecord(location, str(error))
        except _BROKEN:
            yield BadRecord(location, "the file is damaged, cut short or not WARC from here on; copy it again")
            return
        if found:
            yield from_raw(location, found, config) if isinstance(found, PageRecord) and found.raw else found


def _read(record: Any, no_dedup: bool) -> ArchiveRecord | None:
    fields, http = record.rec_headers, record.http_headers
    if record.rec_type == "resource" and record.content_type == _TEXT_RECORD:
        return from_object(_json(_body(record)), no_dedup, time.time())
    url = canonical((fields.get_header("WARC-Target-URI") or "").strip("<>"))
    own = fields.get_header(_FIELD)
    if record.rec_type not in ("response", "resource") or not (url or own):
        return None
    headers = tuple(http.headers) if http else (("Content-Type", record.content_type or ""),)
    status = http.get_statuscode() if http else "200"
    if url and status.startswith("3") and (location := http.get_header("Location")):
        target = canonical(location, url)
        return Redirect(url, target) if target and target != url else None
    if status not in ("200", "203") and not own:
        return Skipped("not a successful response")
    content_type = http.get_header("Content-Type", "") if http else headers[0][1]
    if not own and filetype_of(content_type, b"<html>") is None:
        return Skipped("not HTML, text or PDF")
    if http and http.get_header("Content-Encoding", "").lower() in ("zstd", "compress"):
        raise RecordError("its Content-Encoding is not one that warcio reads; fetch it again with gzip")
    body, fetched = _body(record), _time(fields.get_header("WARC-Date") or "")
    if not own:
        return PageRecord(Page(str(url)), Raw(body, headers, fetched), no_dedup=no_dedup)
    described = _json(own)
    entry = from_object(described | {"text": "", "html": "-"} if isinstance(described, dict) else None, no_dedup, 0)
    assert entry.raw
    raw = Raw(
        body, headers, fetched, int(status) if status.isdecimal() and len(status) == 3 else 200, entry.raw.overrides
    )
    return PageRecord(entry.page, raw, entry.depth, entry.no_dedup)


def _body(record: Any) -> bytes:
    body: bytes = record.content_stream().read(MAX_RECORD + 1)
    if len(body) > MAX_RECORD:
        raise RecordError(f"{TOO_LARGE}; leave it out")
    return body


def _json(text: str | bytes) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise RecordError("its JSON is damaged; export it again") from None


def _time(text: str) -> float:
    try:
        return min(max(datetime.fromisoformat(text).timestamp(), 0), 2**33)
    except (ValueError, OverflowError):
        return time.time()


def write_warc(records: Iterator[PageRecord | Redirect], out: BinaryIO) -> None:
    writer = WARCWriter(out, gzip=False, warc_version="1.1")
    writer.write_record(writer.create_warcinfo_record("", {"software": "Searchbot", "format": "WARC File Format 1.1"}))
    for record in records:
        if isinstance(record, Redirect):
            moved = Raw(b"", (("Location", record.target),), time.time(), 301)
            writer.write_record(_response(writer, record.url, moved, {}))
            continue
        described = to_object(record, None)
        uri = f"urn:searchbot:{quote(record.page.url)}" if "_id" in described else record.page.url
        if record.raw:
            writer.write_record(_response(writer, uri, record.raw, {_FIELD: _extension_field(record.raw, described)}))
        else:
            body = orjson.dumps(described | {"summary": record.page.summary})
            writer.write_record(writer.create_warc_record(uri, "resource", io.BytesIO(body), len(body), _TEXT_RECORD))


def _extension_field(raw: Raw, described: dict[str, object]) -> str:
    overrides = orjson.loads(raw.overrides or "{}")
    links = overrides.pop("links", [])
    if links:
        overrides |= {
            "links": [url for url, _, _ in links],
            "nofollow": [url for url, _, follow in links if not follow],
        }
    return json.dumps({key: described[key] for key in _DESCRIBED if described.get(key) is not None} | overrides)


def _response(writer: Any, uri: str, raw: Raw, fields: dict[str, str]) -> Any:
    headers = [
        (key, _CONTROL.sub(" ", value))
        for key, value in raw.headers
        if key.lower() not in _FRAMING and _TOKEN.fullmatch(key)
    ]
    headers.append(("Content-Length", str(len(raw.body))))
    http = StatusAndHeaders(f"{raw.status} {responses.get(raw.status, 'OK')}", headers, protocol="HTTP/1.1")
    fields |= {"WARC-Date": datetime.fromtimestamp(raw.fetched, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
    payload = io.BytesIO(raw.body), len(raw.body)
    # warcio reads HTTP headers back only for an http URI, so an imported id's markup goes without them.
    if uri.startswith("urn:"):
        return writer.create_warc_record(uri, "resource", *payload, headers[0][1], warc_headers_dict=fields)
    return writer.create_warc_record(uri, "response", *payload, warc_headers_dict=fields, http_headers=http)
