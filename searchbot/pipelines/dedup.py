"""Fingerprints. The store compares them, in the transaction that keeps the page."""

from dataclasses import replace

from searchbot.content.fingerprints import fingerprint
from searchbot.crawling.component import Component
from searchbot.items import ExtractedItem


class DedupPipeline(Component):
    def process_item(self, item: ExtractedItem) -> ExtractedItem:
        return replace(item, fingerprint=fingerprint(item.page, self.run.analyzer, self.run.config.dedup))
