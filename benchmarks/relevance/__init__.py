"""nDCG@10 of Searchbot and its peers on judged collections."""
