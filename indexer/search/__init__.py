"""From query to hits: parsing, matching, models, snippets and spelling."""
