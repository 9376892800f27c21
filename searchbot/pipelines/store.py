"""Into the page store."""

from searchbot.crawling.component import Component
from searchbot.items import Extracted, Stored


class StorePipeline(Component):
    def process_item(self, item: Extracted) -> Stored:
        page = self.run.keep(item.visit, item.answer, item.page, item.raw, item.fingerprint)
        links = list(item.answer.leads or ())
        return Stored(page.url, page.title, page.text, page.summary, page.date, page.language, page.category, links)
