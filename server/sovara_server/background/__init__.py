"""Long work that runs as a job, and what a caller is told when work fails."""
