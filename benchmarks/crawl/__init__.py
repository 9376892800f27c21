"""The crawl's speed and memory."""
