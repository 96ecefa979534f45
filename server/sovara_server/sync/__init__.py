"""Bringing lessons in from files: import, upload and sync."""
