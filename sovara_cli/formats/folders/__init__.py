"""Whole folders of lesson files: finding, importing, exporting and syncing them."""
