"""The item pipelines, in their order. Each is a thin component over a function that `import` uses too."""

from dataclasses import replace

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from searchbot.content.errors import log_bug
from searchbot.content.fingerprints import fingerprint
from searchbot.content.parser import keeps_earlier_text, name_only_page
from searchbot.crawling.component import Component
from searchbot.crawling.parser_pool import ParseJob, ParserPool
from searchbot.items import ExtractedItem, FetchedItem, PageItem


class ExtractPipeline(Component):
    """From a body to its text and links. What is not a page to search is dropped here."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pool = ParserPool(most=3)  # more are faster than the store

    async def process_item(self, item: FetchedItem) -> ExtractedItem:
        record, config = item.visit.record, self.run.config
        job = ParseJob(record.url, item.raw, record.sitemap, config.extraction, config.crawl.timeout)
        result, page = (item.failure, None) if item.failure else await self._pool.parse(job)
        if result.traceback:
            log_bug(record.url, result.traceback)
        result = replace(result, status=item.raw.status, version=None if result.outlinks is None else item.version)
        if result.state == "failed" and not record.sitemap:
            named = name_only_page(record.url, item.raw, result.reason, config.extraction)
            if named and not keeps_earlier_text(self.run.store.page(record.url), named):
                return ExtractedItem(item.visit, None, replace(result, version=item.version), named)
        if page is None:
            self.run.record_result(item.visit, result)
            raise DropItem(result.reason or result.state)
        return ExtractedItem(item.visit, item.raw, result, page)

    async def close_spider(self) -> None:
        await self._pool.close()


class DedupPipeline(Component):
    """Takes the fingerprint. The store compares it, in the transaction that stores the page."""

    def process_item(self, item: ExtractedItem) -> ExtractedItem:
        return replace(item, fingerprint=fingerprint(item.page, self.run.analyzer, self.run.config.dedup))


class SegmentPipeline(Component):
    def process_item(self, item: ExtractedItem) -> ExtractedItem:
        word_lengths = self.run.analyzer.word_lengths(item.page.searched_text)
        return replace(item, page=replace(item.page, word_lengths=word_lengths))


class StorePipeline(Component):
    def process_item(self, item: ExtractedItem) -> PageItem:
        page = self.run.store_page(item.visit, item.result, item.page, item.raw, item.fingerprint)
        links = list(item.result.outlinks or ())
        return PageItem(page.url, page.title, page.text, page.summary, page.date, page.language, page.category, links)
