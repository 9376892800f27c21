"""From a body to its text and links. What is no page to search ends here."""

from dataclasses import replace

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from searchbot.content.errors import log_bug
from searchbot.crawling.component import Component
from searchbot.crawling.parser_pool import ParserPool
from searchbot.crawling.parser_process import ParseJob
from searchbot.items import ExtractedItem, FetchedItem


class ExtractPipeline(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pool = ParserPool()

    async def process_item(self, item: FetchedItem) -> ExtractedItem:
        record, config = item.visit.record, self.run.config
        job = ParseJob(record.url, item.raw, record.sitemap, config.extraction, config.crawl.timeout)
        result, page = await self._pool.read(job)
        if result.traceback:
            log_bug(record.url, result.traceback)
        result = replace(result, status=item.raw.status, version=None if result.outlinks is None else item.version)
        if page is None:
            self.run.record_result(item.visit, result)
            raise DropItem(result.reason or result.state)
        return ExtractedItem(item.visit, item.raw, result, page)

    async def close_spider(self) -> None:
        await self._pool.close()
