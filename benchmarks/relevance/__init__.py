"""Searchbot and its peers: nDCG@10 on judged collections, and MRR@10 on visitors' questions."""
