"""Which passage answers? Snippets and their highlights."""
