"""Main-text extraction against trafilatura."""
