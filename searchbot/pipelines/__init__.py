"""Item pipelines: extract, dedup, segment, store. Each is a thin Scrapy component over a plain function."""
