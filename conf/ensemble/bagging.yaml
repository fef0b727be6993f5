# scikit-learn's bagging of decision trees
defaults:
  - _trees
  - _self_
name: bagging
max_samples: 1.0  # the share of rows that a member sees
max_features: 1.0  # the share of features that a member sees
bootstrap: true  # true, false
