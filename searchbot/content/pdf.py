"""The text of a PDF."""

import threading
from contextlib import closing
from dataclasses import dataclass

import pypdfium2

from searchbot.content.errors import UnreadableError

MAX_PAGES = 5000
MAX_CHARACTERS = 20_000_000
_lock = threading.Lock()  # PDFium is not thread-safe, even across documents


@dataclass(frozen=True)
class Pdf:
    title: str
    subject: str
    created: str
    text: str


def read_pdf(body: bytes) -> Pdf:
    try:
        with _lock, closing(pypdfium2.PdfDocument(body)) as document:
            if len(document) > MAX_PAGES:
                raise UnreadableError(f"the PDF has more than {MAX_PAGES:,} pages")
            texts, size = [], 0
            for number in range(len(document)):
                with closing(document[number]) as page, closing(page.get_textpage()) as text:
                    size += text.count_chars()
                    if size > MAX_CHARACTERS:
                        raise UnreadableError(f"the PDF has more than {MAX_CHARACTERS:,} characters")
                    texts.append(text.get_text_range())
            title, subject, created = (_metadata(document, key) for key in ("Title", "Subject", "CreationDate"))
            return Pdf(title, subject, created, "\n\n".join(texts))
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        raise UnreadableError(f"the PDF is {'encrypted' if locked else 'damaged'}") from None


def _metadata(document: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return str(document.get_metadata_value(key))
    except UnicodeDecodeError:  # half a surrogate pair in the title does not spoil the text
        return ""
