"""Building and searching, against tantivy-py."""
