"""What the names and numbers of a configuration stand for: data, ensembles and methods."""
