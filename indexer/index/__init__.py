"""The bytes on disk: lexicon, postings, positions, page columns, manifest and checker."""
