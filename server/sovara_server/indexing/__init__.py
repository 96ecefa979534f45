"""What searches need kept warm: the embedding model, and each project's index."""
