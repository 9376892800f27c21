"""From a body to its text and links. What is no page to search ends here."""

from dataclasses import replace

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from searchbot.content.errors import log_bug
from searchbot.crawling.component import Component
from searchbot.crawling.reader import Job
from searchbot.crawling.readers import Readers
from searchbot.items import Extracted, Fetched


class ExtractPipeline(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._readers = Readers()

    async def process_item(self, item: Fetched) -> Extracted:
        record, config = item.visit.record, self.run.config
        job = Job(record.url, item.raw, record.sitemap, config.extraction, config.crawl.timeout)
        answer, page = await self._readers.read(job)
        if answer.traceback:
            log_bug(record.url, answer.traceback)
        answer = replace(answer, status=item.raw.status, version=None if answer.leads is None else item.version)
        if page is None:
            self.run.conclude(item.visit, answer)
            raise DropItem(answer.reason or answer.state)
        return Extracted(item.visit, item.raw, answer, page)

    async def close_spider(self) -> None:
        await self._readers.close()
