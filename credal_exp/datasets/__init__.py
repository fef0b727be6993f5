"""Data sets: the paper's twelve, OpenML's, users' files and images."""
