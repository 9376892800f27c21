"""Finding reposts, against datasketch."""
