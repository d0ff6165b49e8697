"""Partitions by rules: binned variables, a tree on them, its merged leaves, and short rules."""
