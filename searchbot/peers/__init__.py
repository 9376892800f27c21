"""Searching shards that are on other servers, over HTTP."""
