"""A model's `predict` as expressions, which are written once and rendered as SQL or for Excel."""
