"""What are the words? Folding, tokens, the dictionary trie and the segmenters."""
