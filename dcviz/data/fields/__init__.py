"""Fields: a grid of values in each row, such as a map of pressure for each day."""
