"""Whatever yields (n, M, K) members: the compiled forest, scikit-learn's ensembles, networks."""
