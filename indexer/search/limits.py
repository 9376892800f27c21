"""Past these, a query is refused at once."""

LONGEST_QUERY = 2048  # characters
DEEPEST_NESTING = 32  # parentheses and NOTs
MOST_PREFIXES = 32
MOST_EXPANSIONS = 10_000  # words that one prefix stands for
MOST_LIKED = 20  # pages given as feedback
