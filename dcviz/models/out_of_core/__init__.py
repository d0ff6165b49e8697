"""Tables too large to search whole: the sample, and passes over all rows."""
