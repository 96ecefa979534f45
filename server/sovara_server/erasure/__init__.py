"""Erasing a text from everything that a project has stored."""
