"""One run of the crawler: its state, its connections, its browser and its parser processes."""
