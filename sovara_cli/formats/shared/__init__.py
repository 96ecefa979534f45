"""What several formats are built from. Nothing here knows any one format."""
