"""Chinese word segmentation against jieba and rjieba."""
