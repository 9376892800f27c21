"""What does this page say? Line blocks, metadata, links, PDF and fingerprints."""
