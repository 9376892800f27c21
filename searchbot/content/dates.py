"""Reading dates and times from text and from headers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?)\.?"
)
# 03/05/2024 is not matched, because it is March in one country and May in another.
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

_FIRST_YEAR = 1000
_END_YEAR = 2200  # Dates from this year on are taken to be other numbers.


def parse_date(text: str) -> str | None:
    """Return the first date in a text as YYYY-MM-DD, in the writer's own time zone."""
    for year, month, day in _candidates(text):
        try:
            if _FIRST_YEAR <= year < _END_YEAR:
                return date(year, month, day).isoformat()
        except ValueError:
            continue
    return None


def is_date(text: str) -> bool:
    """Test whether a text is a date and nothing else."""
    return bool(_DATE.fullmatch(text.removesuffix("日")))


def parse_time(text: str) -> int | None:
    """Parse an ISO 8601, RFC 822 or RFC 850 time as Unix time.

    A date alone means the end of that day, and a time with no zone is in UTC.
    """
    text = text.strip()[:100]
    if ":" in text:
        for read in (datetime.fromisoformat, parsedate_to_datetime):
            with suppress(ValueError, OverflowError):
                moment = read(text.upper())
                if moment.year < _END_YEAR:
                    # The least result is 1, so that no time is falsy.
                    return max(int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()), 1)
    return parse_time(f"{day}T23:59:59") if (day := parse_date(text)) else None


def _candidates(text: str) -> Iterator[tuple[int, int, int]]:
    """Yield the year, month and day of everything in the text that looks like a date."""
    if compact := _COMPACT.match(text):
        year, month, day = compact.groups()
        yield int(year), int(month), int(day)
    for found in _DATE.finditer(text):
        # Only one form's groups are set, and that of 2024-03-05 has a group for its separator too.
        first, second, third = (part for part in found.groups() if part and part not in "-/.")
        if not first.isdecimal():  # As in "March 5, 2024".
            yield int(third), _month(first), int(second)
        elif not second.isdecimal():  # As in "5 March 2024".
            yield int(third), _month(second), int(first)
        else:
            yield int(first), int(second), int(third)
    if spelt := _IN_NUMERALS.search(text):
        year, month, day = spelt.groups()
        yield int(year.translate(_NUMERALS)), _number(month), _number(day)


def _month(name: str) -> int:
    name = name[:3].lower()
    return _MONTHS.index(name) + 1 if name in _MONTHS else 0


def _number(numerals: str) -> int:
    """Convert Chinese numerals below 100, such as 二十三, to a number."""
    tens, ten, units = numerals.translate(_NUMERALS).partition("十")
    return 10 * int(tens or 1) + int(units.strip("十") or 0) if ten else int(tens)
