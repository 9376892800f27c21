"""One worker against two, and what passes between them."""
