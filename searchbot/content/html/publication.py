"""Finding a publication date."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from searchbot.content.dates import parse_date, parse_time
from searchbot.content.html.markup import Document

_JSON_LD = re.compile(r'"(?:datePublished|pubDate|uploadDate)"\s*:\s*"([^"]{8,60})"')
_PUBLISHED = re.compile(r"publi(?:sh|cation).*(?:time|date|at)|date.?(?:publi|issued)|pub.?(?:date|time)|issued$")
_DATED = re.compile(r"(?:^|[.:_-])date$|(?:date|time).?created|created?.?(?:date|time|at)|terms\.created")
_LABEL = re.compile(r"publish|posted|\bdate\b|发布|發[布佈]|发表|發表|时间|時間|日期|来源|來源", re.IGNORECASE)
_REVISED = re.compile(r"updated|modified|edited|revis|generated|joined|更新|修改|注册|註冊", re.IGNORECASE)
_EDITED = re.compile(
    r"last (?:edit|modifi|updat|chang|revis)(?:ed|e)?\b|^(?:updated|modified)\b"
    r"|最[后後近].{0,4}(?:编辑|編輯|修改|更改|更新|修订|修訂|變更)|(?:更新|修改)(?:时间|時間|日期|于|於)",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_MODIFIED = re.compile(r"modified|updated.?time|revised")
_JSON_LD_MODIFIED = re.compile(r'"dateModified"\s*:\s*"([^"]{8,60})"')
# /2023/04/07/, /2023-04/07/, /2023/0407/, /20230407/ and /t20230407_51.html, but not any longer number.
_IN_URL = re.compile(r"[/_-][a-z]?((?:19|20)\d\d)(?:[-/](\d\d)[-/]?|(\d\d)/?)(\d\d)(?![\da-z])")
_CITED_URL = re.compile(r"(?:https?://|www\.)[!-~]+")  # A date in it is another page's.
_IN_UTC = re.compile(r":\d\d(?:\.\d+)?(?:Z|\+00:?00)\s*$")
_ZONE_HOURS = -12, 0, 14  # These are UTC and the time zones that are farthest from it.
_BYLINE_LENGTH = 120
_DATE_REACH = 40  # An edit's date is within so many characters after its label.

_FOOTER_LINES = 60  # The date of the last edit is sought in this many lines at the end of a page.


def publication_date(document: Document, metas: dict[str, str], nearby: Iterable[int], url: str) -> str | None:
    """Return the date that the page declares, else one in the `nearby` lines, else in its URL, else its last edit."""
    lines = document.lines
    prose = (number for number in nearby if document.boxes[lines[number].box].tag != "pre")
    bylines = {number: _CITED_URL.sub("", lines[number].text) for number in prose}
    sources = _sources(document, metas, bylines, url)
    for text in sources:
        if day := parse_date(text):
            return _local_day(text, sources) or day
    return next(filter(None, map(parse_date, _edit_sources(document, metas, bylines))), None)


def _local_day(text: str, others: Iterable[str]) -> str | None:
    """Return the day that another source gives for a time in UTC, since the site's own time zone may have another."""
    if not _IN_UTC.search(text):
        return None
    moment = parse_time(text) or 0
    possible = {datetime.fromtimestamp(moment + 3600 * hours, UTC).date().isoformat() for hours in _ZONE_HOURS}
    days = (parse_date(other) for other in others if not _IN_UTC.search(other))
    return next((day for day in days if day in possible), None)


def _sources(document: Document, metas: dict[str, str], bylines: dict[int, str], url: str) -> Iterator[str]:
    """Yield the texts that may hold the publication date, the most reliable first."""
    yield from (value for name, value in metas.items() if _PUBLISHED.search(name))
    for element in document.declarations:
        if element.tag == "script":
            yield from (value.replace("\\/", "/") for value in _JSON_LD.findall(element.text))
    times = [element for element in document.declarations if element.tag == "time"]
    for time in times:
        if "pubdate" in time.attributes or "publish" in " ".join(time.attributes.values()).lower():
            yield time.attributes.get("datetime", "")
    yield from (value for name, value in metas.items() if _DATED.search(name))
    yield from (time.attributes.get("datetime", "") for time in times if time.line in bylines)
    # What follows a word such as "updated" is another date.
    short = [_REVISED.split(text)[0] for text in bylines.values() if len(text) <= _BYLINE_LENGTH]
    yield from (text for text in short if _LABEL.search(text))
    # A date inside a sentence is that of an event, not of publication.
    bare = (text for text in short if not text.rstrip().endswith((".", "。", "!", "！")))
    yield from (text for text in bare if (parse_date(text) or "") >= "1990")
    path = url[url.find("/", len("https://")) :].partition("?")[0]
    yield from ("-".join(filter(None, found.groups())) for found in _IN_URL.finditer(path))


def _edit_sources(document: Document, metas: dict[str, str], bylines: Iterable[int]) -> Iterator[str]:
    """Yield the texts that may hold the date of the last edit, the most reliable first."""
    lines = document.lines
    yield from (value for name, value in metas.items() if _MODIFIED.search(name) and name != "last-modified")
    yield from (value for each in document.declarations if each.text for value in _JSON_LD_MODIFIED.findall(each.text))
    footer = range(len(lines) - 1, max(len(lines) - _FOOTER_LINES, -1), -1)
    for number in (*bylines, *footer):
        if edited := edit_date(lines[number].text):
            yield edited


def edit_date(line: str) -> str | None:
    """Return the date in a line such as a wiki's "This page was last edited on 5 March 2024"."""
    label = _EDITED.search(line) if len(line) <= 2 * _BYLINE_LENGTH and _YEAR.search(line) else None
    return parse_date(line[label.end() : label.end() + _DATE_REACH]) if label else None
