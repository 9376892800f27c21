"""Finding a publication date."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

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
_BYLINE_LENGTH = 120


def parse_date(text: str) -> str | None:
    """The first date in a text, as YYYY-MM-DD in the writer's own time zone."""
    for year, month, day in _candidates(text):
        try:
            if 1000 <= year < 2200:
                return date(year, month, day).isoformat()
        except ValueError:
            continue
    return None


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
    """What the page declares, else a byline among the `nearby` lines, else the date in its URL."""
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
    if dated := re.search(r"/((?:19|20)\d\d)[-/](\d\d)[-/](\d\d)(?!\d)", url):
        yield "-".join(dated.groups())
