"""The item pipelines, in their order. Each is a thin component over a function that `import` uses too."""

from dataclasses import replace

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from indexer.analysis.canonical import canonical
from indexer.analysis.urls import host_of
from indexer.store.page import Page, Raw
from searchbot.content.errors import log_bug
from searchbot.content.fingerprints import fingerprint
from searchbot.content.parser import keeps_earlier_text, name_only_page
from searchbot.crawling.component import Component
from searchbot.crawling.errors import FetchError, StoppedError
from searchbot.crawling.parser_pool import ParseJob, ParserPool
from searchbot.crawling.probes import Probe
from searchbot.crawling.responses import follow_redirects, raw_of
from searchbot.crawling.session_tokens import SessionTokens
from searchbot.crawling.soft_404 import SOFT_404, Soft404s
from searchbot.frontier.crawldb import FEED, LISTS, FetchResult
from searchbot.frontier.dispatch import Visit
from searchbot.frontier.sitemaps import is_sitemap
from searchbot.items import ExtractedItem, FetchedItem, PageItem, RedirectItem


class ExtractPipeline(Component):
    """From a body to its text and links. What is not a page to search is dropped here."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pool = ParserPool(most=3)  # more are faster than the store
        self._soft_404s = Soft404s(self.run, self._probe)
        self._tokens = SessionTokens(self._probe)

    async def process_item(self, item: FetchedItem | RedirectItem) -> ExtractedItem:
        try:
            if isinstance(item, RedirectItem):
                result, page = await self._tokens.strip(item.visit, item.result, None)
            else:
                result, page = await self._extract(item)
                if page:
                    return ExtractedItem(item.visit, None if result.state == "failed" else item.raw, result, page)
        except StoppedError:
            self.run.release(item.visit)
            raise DropItem("the run has stopped") from None
        self.run.record_result(item.visit, result)
        raise DropItem(result.reason or result.state)

    async def _extract(self, item: FetchedItem) -> tuple[FetchResult, Page | None]:
        visit, url = item.visit, item.visit.record.url
        sitemap = visit.record.sitemap or (visit.is_seed and is_sitemap(item.raw.body))
        result, page = (item.failure, None) if item.failure else await self._parse(url, item.raw, sitemap)
        if result.traceback:
            log_bug(url, result.traceback)
        result = replace(result, status=item.raw.status, version=None if result.outlinks is None else item.version)
        if result.state == "failed" and not sitemap:
            named = name_only_page(url, item.raw, result.reason, self.run.config.extraction)
            if named and not keeps_earlier_text(self.run.store.page(url), named):
                return replace(result, version=item.version), named
        if result.outlinks is None or result.state in LISTS:
            return result, page
        if session := self.run.logins.session(url):
            links = page.links if page else ()
            session.note_logouts(links, (seed.url for seed in self.run.options.seeds))
            urls = {*result.outlinks, *(link.url for link in links)}
            avoided = {each for each in urls if host_of(each) == session.host and session.avoids(each)}
            kept = {each: weight for each, weight in result.outlinks.items() if each not in avoided}
            result = replace(result, outlinks=kept)
            # Such a link often holds a token of the session, so every crawl would find the page changed.
            page = page and replace(page, links=tuple(link for link in links if link.url not in avoided))
        if await self._soft_404s.is_soft_404(visit, result, page):
            return SOFT_404, None
        return await self._tokens.strip(visit, result, page)

    async def _parse(self, url: str, raw: Raw, sitemap: bool = False) -> tuple[FetchResult, Page | None]:
        config = self.run.config
        return await self._pool.parse(ParseJob(url, raw, sitemap, config.extraction, config.crawl.timeout))

    async def _probe(self, visit: Visit, url: str) -> Probe | None:
        try:
            response = await follow_redirects(self.crawler, visit, url, render=visit.group.options.render)
        except FetchError:
            return None
        if response.status != 200 or not response.body:
            return None
        last = canonical(response.url) or url
        result, page = await self._parse(last, raw_of(response, self.run.logins.session(url)))
        return Probe(last, result, page, response.url != url) if result.state in ("page", "noindex") else None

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
        links = [url for url, weight in (item.result.outlinks or {}).items() if weight != FEED]
        return PageItem(page.url, page.title, page.text, page.summary, page.date, page.language, page.category, links)
