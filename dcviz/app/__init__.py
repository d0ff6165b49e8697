"""Panel: the live trainer, the explorers and the server. No maths."""
