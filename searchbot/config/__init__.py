"""The whole of searchbot.toml. Every command loads this, so it imports nothing heavy."""

from dataclasses import dataclass, field
from pathlib import Path

from indexer.config import IndexConfig, load
from searchbot.config.content import Dedup, Extraction
from searchbot.config.crawl import Crawl
from searchbot.config.serve import Serve


@dataclass(frozen=True)
class Config(IndexConfig):
    crawl: Crawl = field(default_factory=Crawl)
    extraction: Extraction = field(default_factory=Extraction)
    dedup: Dedup = field(default_factory=Dedup)
    serve: Serve = field(default_factory=Serve)


def load_config(folder: Path) -> Config:
    return load(folder, Config)
