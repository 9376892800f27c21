"""From store to index: inversion, merging, statistics and PageRank."""
