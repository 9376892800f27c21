"""The boundaries of Chinese words."""

from dataclasses import replace

from searchbot.crawling.component import Component
from searchbot.items import ExtractedItem


class SegmentPipeline(Component):
    def process_item(self, item: ExtractedItem) -> ExtractedItem:
        return replace(
            item, page=replace(item.page, word_lengths=self.run.analyzer.word_lengths(item.page.searched_text))
        )
