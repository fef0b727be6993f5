n_estimators: 100  # the members
min_samples_leaf: 5  # the fewest rows in a leaf
max_depth: null  # a number; null is no limit
