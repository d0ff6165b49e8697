"""Files: reading tables, writing them, and the bundled ones."""
