"""Outcomes: what the clusters should tell about."""
