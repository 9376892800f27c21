"""What a command works on: a plain data folder, or a set of shards."""
