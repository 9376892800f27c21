"""Replacements for subcommands of `scrapy`."""
