"""The user's files and repositories. Files that hold lessons are in `formats`."""
