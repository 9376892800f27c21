"""Which URL comes next? Seeds, scope, order, traps, revisits and retirement, with no Scrapy and no network."""
