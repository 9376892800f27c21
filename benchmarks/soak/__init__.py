"""Nights of cron on a changing site, with runs killed at random, against a fresh crawl of what the site became."""
