"""The same stages, spread over shards: crawling and indexing with Dask."""

NEEDS_EXTRA = "Work across machines needs more packages. Run `pip install '.[cluster]'` in Searchbot's clone."
