"""The library behind Searchbot."""
