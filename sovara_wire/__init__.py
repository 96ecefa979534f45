"""What the client and the server agree on: messages, errors, limits and local files."""

__version__ = "0.2.0"
