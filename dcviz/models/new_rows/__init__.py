"""New rows beside the training rows: why each has its cluster, and what has changed."""
