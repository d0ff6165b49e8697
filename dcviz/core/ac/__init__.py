"""Associative clustering."""
