"""The report of each task, as a sequence of parts."""
