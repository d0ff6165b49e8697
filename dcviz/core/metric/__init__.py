"""Learning metrics, and the methods that use them."""
