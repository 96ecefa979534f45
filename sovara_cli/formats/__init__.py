"""Lesson file formats: a module for each, all listed in `registry`.

`shared` holds what formats are built from, and `folders` uses them on whole folders.
"""
