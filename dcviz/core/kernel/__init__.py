"""The partition kernel: soft and hard memberships of row blocks, and the optimiser."""
