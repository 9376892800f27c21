"""A made-up file of each type in each language, saved by LibreOffice."""

import subprocess
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from pathlib import Path

from pypdfium2 import PdfDocument

DATE = "2024-03-05"
# By suffix: the flat OpenDocument that it is saved from, and its subject in English and in Chinese.
_TYPES = {
    "docx": ("fodt", "Parking", "停车"),
    "doc": ("fodt", "Overtime", "加班"),
    "odt": ("fodt", "Pension", "退休"),
    "rtf": ("fodt", "Uniform", "制服"),
    "epub": ("fodt", "Library", "图书"),
    "pdf": ("fodt", "Insurance", "保险"),
    "scan.pdf": ("fodt", "Evacuation", "疏散"),
    "txt": ("fodt", "Recycling", "回收"),
    "xlsx": ("fods", "Mileage", "里程"),
    "xls": ("fods", "Furniture", "家具"),
    "ods": ("fods", "Postage", "邮费"),
    "pptx": ("fodp", "Mentoring", "导师"),
    "ppt": ("fodp", "Volunteer", "志愿"),
    "odp": ("fodp", "Vaccination", "疫苗"),
}
SUFFIXES = sorted({suffix.rpartition(".")[2] for suffix in _TYPES})
_KINDS = {"fodt": "text", "fods": "spreadsheet", "fodp": "presentation"}
_NAMESPACES = {"office": "office", "text": "text", "table": "table", "draw": "drawing", "meta": "meta"}
_NAMESPACES |= {"presentation": "presentation", "svg": "svg-compatible"}


@dataclass(frozen=True)
class Attachment:
    path: Path
    title: str
    text: str
    query: str  # words of this text alone
    date: str | None  # if the file holds one


def make_attachments(folder: Path) -> tuple[list[Attachment], list[Attachment]]:
    """Two sets, each in a folder of its own. All open with their titles, which the first set's properties name too."""
    made: dict[str, list[Attachment]] = {"titled": [], "untitled": []}
    for name in made:
        (folder / name).mkdir(parents=True)
    for number, (suffix, (flat, english, chinese)) in enumerate(_TYPES.items()):
        saved, officer = suffix.rpartition(".")[2], f"{english.lower()} officer"
        texts = {
            f"form{number}": (f"{english} rules", f"Ask the {officer} before the end of each month.", f'"{officer}"'),
            f"表格{number}": (
                f"{chinese}管理办法",
                f"请在每月月底之前联系{chinese}专员办理有关手续。",
                f'"{chinese}专员"',
            ),
        }
        sources = {}
        for (name, files), (stem, (title, text, query)) in product(made.items(), texts.items()):
            source, path = folder / f"{name}-{stem}.{flat}", folder / name / f"{stem}.{saved}"
            source.write_text(_flat_document(_KINDS[flat], title, text, titled=name == "titled"))
            sources[source] = path
            date = {"txt": None, "pdf": datetime.now().date().isoformat()}.get(saved, DATE)  # a PDF's is its export's
            files.append(Attachment(path, title, text, query, date))
        options = [f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
        options += ["--convert-to", {"txt": "txt:Text (encoded):UTF8"}.get(saved, saved), "--outdir", str(folder)]
        subprocess.run(["soffice", *options, *sources], check=True, capture_output=True)
        for source, path in sources.items():
            source.with_suffix(f".{saved}").rename(path)
            if suffix == "scan.pdf":
                PdfDocument(path.read_bytes())[0].render(2).to_pil().convert("L").save(path, resolution=144)
    return made["titled"], made["untitled"]


def _flat_document(kind: str, title: str, text: str, titled: bool) -> str:
    if kind == "text":
        body = f'<text:h text:outline-level="1">{title}</text:h><text:p>{text}</text:p>'
    elif kind == "spreadsheet":
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        rows = "".join(f"<table:table-row>{cell.format(each)}</table:table-row>" for each in (title, text))
        body = f'<table:table table:name="Sheet1">{rows}</table:table>'
    else:
        frame = '<draw:frame presentation:class="{}" svg:x="1cm" svg:y="{}cm" svg:width="24cm" svg:height="3cm">'
        frame += "<draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>"
        body = f"<draw:page>{frame.format('title', 1, title)}{frame.format('subtitle', 6, text)}</draw:page>"
    names = " ".join(f'xmlns:{a}="urn:oasis:names:tc:opendocument:xmlns:{b}:1.0"' for a, b in _NAMESPACES.items())
    meta = f"<meta:creation-date>{DATE}T09:00:00</meta:creation-date><dc:date>{DATE}T10:00:00</dc:date>"
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {names} xmlns:dc="http://purl.org/dc/elements/1.1/" '
        f'office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.{kind}">'
        f"<office:meta>{f'<dc:title>{title}</dc:title>' * titled}{meta}</office:meta>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>"
    )
