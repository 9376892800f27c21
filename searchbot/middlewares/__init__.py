"""Downloader middlewares: one download policy each."""
