"""Reading and editing lessons, and their history."""
