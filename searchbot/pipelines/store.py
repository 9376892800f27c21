"""Into the page store."""

from searchbot.crawling.component import Component
from searchbot.items import ExtractedItem, PageItem


class StorePipeline(Component):
    def process_item(self, item: ExtractedItem) -> PageItem:
        page = self.run.store_page(item.visit, item.result, item.page, item.raw, item.fingerprint)
        links = list(item.result.outlinks or ())
        return PageItem(page.url, page.title, page.text, page.summary, page.date, page.language, page.category, links)
