"""An article as the smallest Word or OpenDocument file, with the same bytes each time."""

import io
from collections.abc import Sequence
from zipfile import ZipFile, ZipInfo

_OOXML, _ODF = "http://schemas.openxmlformats.org", "urn:oasis:names:tc:opendocument:xmlns"
_MAIN = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"


def office_file(suffix: str, lines: Sequence[str]) -> bytes:
    out = io.BytesIO()
    with ZipFile(out, "w") as package:
        for name, text in (_docx(lines) if suffix == ".docx" else _odt(lines)).items():
            package.writestr(ZipInfo(name), text)
    return out.getvalue()


def _docx(lines: Sequence[str]) -> dict[str, str]:
    body = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in lines)
    return {
        "[Content_Types].xml": f'<Types xmlns="{_OOXML}/package/2006/content-types">'
        f'<Override PartName="/word/document.xml" ContentType="{_MAIN}"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{_OOXML}/package/2006/relationships"><Relationship Id="r1" '
        f'Type="{_OOXML}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
        "</Relationships>",
        "word/document.xml": f'<w:document xmlns:w="{_OOXML}/wordprocessingml/2006/main"><w:body>{body}</w:body>'
        "</w:document>",
    }


def _odt(lines: Sequence[str]) -> dict[str, str]:
    body = "".join(f"<text:p>{line}</text:p>" for line in lines)
    return {
        "mimetype": "application/vnd.oasis.opendocument.text",
        "content.xml": f'<office:document-content xmlns:office="{_ODF}:office:1.0" xmlns:text="{_ODF}:text:1.0">'
        f"<office:body><office:text>{body}</office:text></office:body></office:document-content>",
    }
