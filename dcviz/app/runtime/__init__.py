"""What a live page runs on: the server, the notebook, threads and transfers."""
