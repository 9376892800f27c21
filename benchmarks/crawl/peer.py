"""The peer: a stock CrawlSpider that calls trafilatura, and stores nothing. Prints how many pages it read."""

import re
import sys
from collections.abc import Iterator

import trafilatura
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Stock(CrawlSpider):
    name = "stock"

    def read(self, response: Response) -> Iterator[dict[str, str | None]]:
        if isinstance(response, HtmlResponse):
            yield {"url": response.url, "text": trafilatura.extract(response.text)}


def main(seeds: list[str]) -> None:
    process = CrawlerProcess({"LOG_ENABLED": False, "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False})
    crawler = process.create_crawler(Stock)
    origins = [re.escape(seed[: seed.index("/", 8) + 1]) for seed in seeds]
    rules = [Rule(LinkExtractor(allow=f"^(?:{'|'.join(origins)})"), callback="read", follow=True)]
    process.crawl(crawler, start_urls=seeds, rules=rules)
    process.start()
    print(crawler.stats.get_value("item_scraped_count"))


if __name__ == "__main__":
    main(sys.argv[1:])
