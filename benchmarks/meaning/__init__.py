"""Search by meaning: what a model costs and finds, and what the scan costs."""
