"""Pages in and out with no network: JSON Lines, WARC, folders, and the store itself."""
