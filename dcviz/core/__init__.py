"""Maths on plain arrays. Nothing in this layer knows column names, files or plots."""
