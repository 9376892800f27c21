"""Spelling offers, for real misspellings and for well-spelt queries."""
