"""Projects that extend others, and the lessons that their agents get."""
