"""Spreadsheets, through python-calamine. Each sheet is a section, with a line to a row and a tab between cells."""

from collections.abc import Iterator
from tempfile import NamedTemporaryFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum, load_workbook

from searchbot.content.errors import UnreadableError
from searchbot.content.files import Contents, Part, check_length

MAX_CELLS = 20_000_000  # empty ones too, within each sheet's used range


def read_sheets(body: bytes, filetype: str) -> Contents:
    too_many = UnreadableError(f"the file has more than {MAX_CELLS:,} cells")
    parts, cells, characters = [], 0, 0
    try:
        with _open(body, filetype) as workbook:
            for name in (each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible):
                sheet, lines = workbook.get_sheet_by_name(name), []
                if (cells := cells + sheet.height * sheet.width) > MAX_CELLS:
                    raise too_many
                for line in filter(None, _rows(sheet)):
                    check_length(characters := characters + len(line))
                    lines.append(line)
                parts.append(Part("\n".join(lines), name))
    except CalamineError as error:
        raise too_many if "limit exceeded" in str(error) else error from None
    return Contents(parts)


def _open(body: bytes, filetype: str) -> CalamineWorkbook:
    """By a path with its suffix. Given bytes, calamine tries every format, and cannot say why the right one failed."""
    suffix = "xlsb" if filetype == "xlsx" and b"xl/workbook.bin" in body else filetype
    with NamedTemporaryFile(suffix=f".{suffix}") as file:
        file.write(body)
        file.flush()
        return load_workbook(file.name)


def _rows(sheet: CalamineSheet) -> Iterator[str]:
    for row in sheet.iter_rows() if sheet.height else ():
        yield "\t".join([_text(cell) for cell in row if cell != ""])


def _text(cell: object) -> str:
    """Excel keeps 15 digits, and shows a whole number with no point."""
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())
