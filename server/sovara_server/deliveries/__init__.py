"""Who received which lesson, and what came of it."""
