"""Whether to believe a clustering: held-out scores, tests and comparisons."""
