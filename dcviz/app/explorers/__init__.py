"""The explorer of each method: its settings, and their controls."""
