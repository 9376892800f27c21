"""The boundaries of Chinese words."""

from dataclasses import replace

from searchbot.crawling.component import Component
from searchbot.items import Extracted


class SegmentPipeline(Component):
    def process_item(self, item: Extracted) -> Extracted:
        return replace(item, page=replace(item.page, cuts=self.run.analyzer.word_lengths(item.page.searched_text)))
