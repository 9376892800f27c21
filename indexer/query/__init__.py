"""What was asked? The lexer, the parser, and rewriting into a query tree."""
