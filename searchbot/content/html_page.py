"""From a parsed HTML document to a page."""

from indexer.store.page import Page, Raw
from searchbot.config.content import Extraction
from searchbot.content.characters import one_line
from searchbot.content.dates import publication_date
from searchbot.content.language import language_of
from searchbot.content.lineblocks import divide
from searchbot.content.markup import Document
from searchbot.content.metadata import metas_of, summary_of, title_of
from searchbot.content.outline import outlined_text
from searchbot.content.phrases import drop_phrases


def parse_html(url: str, document: Document, raw: Raw, config: Extraction) -> Page:
    metas = metas_of(document)
    title = title_of(document, metas)
    classes = divide(document, url, title, config)
    text, sections = outlined_text(document, classes.main, classes.headline, config)
    headings, other = (drop_phrases(document.text(numbers), config) for numbers in (classes.headings, classes.other))
    prose = next((number for number in classes.main if document.lines[number].weight >= 60), None)
    opening = (
        text if prose is None else drop_phrases(document.text([n for n in classes.main if n >= prose][:20]), config)
    )
    description = drop_phrases(metas.get("description") or metas.get("og:description", ""), config)
    root = next((element.attributes for element in document.declarations if element.tag == "html"), {})
    declared = root.get("lang") or root.get("xml:lang") or metas.get("content-language") or metas.get("og:locale")
    return Page(
        url,
        title=one_line(drop_phrases(title, config)),
        headings=headings,
        text=text,
        other=other,
        summary=summary_of(opening, description),
        date=publication_date(document, metas, classes.bylines, url),
        language=language_of(f"{title} {text}", declared or "".join(raw.header("content-language")[:1])),
        sections=sections,
    )
