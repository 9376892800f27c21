"""Finding a publication date."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime

from indexer.store.page import Raw
from searchbot.content.markup import Document

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?)\.?"
)
# 03/05/2024 is left alone: it is March in one country and May in the next.
_DATE = re.compile(
    r"(?<![\d.])(?:(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?)|(\d{4})([-/.])(\d\d?)\5(\d\d?)(?!\d(?!\d:)|\.\d))"
    rf"|(?<![a-z\d])(?:{_MONTH} (\d\d?)(?:st|nd|rd|th)?,? (\d{{4}})"
    rf"|(\d\d?)(?:st|nd|rd|th)?[ -]{_MONTH},?[ -](\d{{4}}))(?!\d)",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)(?:T|\d{4,6}(?!\d)|$)")
_NUMERALS = str.maketrans("〇○零一二三四五六七八九", "000123456789")
_IN_NUMERALS = re.compile(
    "([〇○零一二三四五六七八九]{4})年([一二三四五六七八九十]{1,2})月([一二三四五六七八九十]{1,3})日"
)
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
_BYLINE_LENGTH = 120
_FRESH = 60  # seconds: a script that makes a page on request gives the time of the request for its last change


def parse_date(text: str) -> str | None:
    """The first date in a text, as YYYY-MM-DD in the writer's own time zone."""
    for year, month, day in _candidates(text):
        try:
            if 1000 <= year < 2200:
                return date(year, month, day).isoformat()
        except ValueError:
            continue
    return None


def parse_time(text: str) -> int | None:
    """The Unix time of ISO 8601, of RFC 822 or RFC 850, or else of the end of a day. With no zone, it is UTC."""
    text = text.strip()[:100]
    for read in (datetime.fromisoformat, parsedate_to_datetime) if ":" in text else ():
        with suppress(ValueError, OverflowError):
            moment = read(text.upper())
            if moment.year < 2200:
                return max(int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()), 1)
    return parse_time(f"{day}T23:59:59") if (day := parse_date(text)) else None


def _candidates(text: str) -> Iterator[tuple[int, int, int]]:
    if compact := _COMPACT.match(text):
        yield int(compact[1]), int(compact[2]), int(compact[3])
    for found in _DATE.finditer(text):
        first, second, third = (part for part in found.groups() if part and part not in "-/.")
        if not first.isdecimal():
            yield int(third), _month(first), int(second)
        elif not second.isdecimal():
            yield int(third), _month(second), int(first)
        else:
            yield int(first), int(second), int(third)
    if spelt := _IN_NUMERALS.search(text):
        yield int(spelt[1].translate(_NUMERALS)), _number(spelt[2]), _number(spelt[3])


def _month(name: str) -> int:
    name = name[:3].lower()
    return _MONTHS.index(name) + 1 if name in _MONTHS else 0


def _number(numerals: str) -> int:
    tens, ten, units = numerals.translate(_NUMERALS).partition("十")
    return 10 * int(tens or 1) + int(units.strip("十") or 0) if ten else int(tens)


def publication_date(document: Document, metas: dict[str, str], nearby: Iterable[int], url: str) -> str | None:
    """What the page declares, else a byline among the `nearby` lines, else the date in its URL, else its last edit."""
    return next(filter(None, map(parse_date, _sources(document, metas, list(nearby), url))), None)


def _sources(document: Document, metas: dict[str, str], nearby: list[int], url: str) -> Iterator[str]:
    yield from (value for name, value in metas.items() if _PUBLISHED.search(name))
    for element in document.declarations:
        if element.tag == "script":
            yield from (value.replace("\\/", "/") for value in _JSON_LD.findall(element.text))
    times = [element for element in document.declarations if element.tag == "time"]
    for time in times:
        if "pubdate" in time.attributes or "publish" in " ".join(time.attributes.values()).lower():
            yield time.attributes.get("datetime", "")
    yield from (value for name, value in metas.items() if _DATED.search(name))
    lines = document.lines
    bylines = {number: lines[number].text for number in nearby if document.boxes[lines[number].box].tag != "pre"}
    yield from (time.attributes.get("datetime", "") for time in times if time.line in bylines)
    short = [text for text in bylines.values() if len(text) <= _BYLINE_LENGTH]
    short = [_REVISED.split(text)[0] for text in short]
    yield from (text for text in short if _LABEL.search(text))
    # A date inside a sentence is that of an event, not of publication.
    bare = (text for text in short if not text.rstrip().endswith((".", "。", "!", "！")))
    yield from (text for text in bare if (parse_date(text) or "") >= "1990")
    path = url[url.find("/", 8) :].partition("?")[0]
    yield from ("-".join(filter(None, found.groups())) for found in _IN_URL.finditer(path))
    yield from (value for name, value in metas.items() if _MODIFIED.search(name) and name != "last-modified")
    yield from (value for each in document.declarations if each.text for value in _JSON_LD_MODIFIED.findall(each.text))
    for number in (*bylines, *range(len(lines) - 1, max(len(lines) - 60, -1), -1)):
        if edited := edit_date(lines[number].text):
            yield edited


def edit_date(line: str) -> str | None:
    """The date in a line such as a wiki's "This page was last edited on 5 March 2024"."""
    label = _EDITED.search(line) if len(line) <= 2 * _BYLINE_LENGTH and _YEAR.search(line) else None
    return parse_date(line[label.end() : label.end() + 40]) if label else None


def last_modified(raw: Raw) -> str | None:
    """The day of the Last-Modified header, unless that is the time of the request, or a build tool's fixed one."""
    modified, sent = (parse_time("".join(raw.header(name)[:1])) for name in ("last-modified", "date"))
    if modified is None or modified > (sent or raw.fetched) - _FRESH:
        return None
    day = datetime.fromtimestamp(modified, UTC).date()
    return day.isoformat() if day.year > 1990 else None
