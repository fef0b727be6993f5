"""Running units of work, and the folder that keeps their results."""
