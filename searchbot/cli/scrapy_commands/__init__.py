"""Replacements for subcommands of `scrapy`, which names each after its module."""
