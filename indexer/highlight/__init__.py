"""Which passage answers? Passage scores, snippets and their highlights."""
