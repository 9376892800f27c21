"""Reports as text for a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from unicodedata import east_asian_width

from searchbot.reports.report import StatusReport, local_time
from searchbot.reports.url_status import UrlStatus


def status_lines(report: StatusReport) -> Iterator[str]:
    """Advice comes first, as on the page, and again last: a terminal may show only one end of the report."""
    yield from (*report.advice, "") if report.advice else ()
    for section in report.sections:
        if section.title:
            yield from ("", section.title)
        if section.figures:
            yield from _table(list(zip(*section.figures.values(), strict=True)), [False] * len(section.figures))
        else:
            rows = [section.heads, *([cell.text for cell in row] for row in section.rows)]
            yield from _table(rows, [cell.kind == "number" for cell in section.rows[0]])
        yield from (f"  {note}" for note in section.notes)
    yield from ("", *report.advice) if report.advice else ()


def url_status_lines(info: UrlStatus) -> Iterator[str]:
    yield from (info.url, info.explanation)
    for name, value in asdict(info).items():
        if name not in ("url", "explanation", "searchable", "removed") and (value or (name == "depth" and value == 0)):
            yield f"  {name.replace('_', ' '):<13}{local_time(value) if isinstance(value, float) else value}"


def _table(rows: Sequence[Sequence[str]], right_aligned: Sequence[bool]) -> Iterator[str]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = ""
        for text, width, right in zip(row, widths, right_aligned, strict=True):
            padding = " " * (width - _width(text))
            line += f"  {padding}{text}" if right else f"  {text}{padding}"
        yield line.rstrip()


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
