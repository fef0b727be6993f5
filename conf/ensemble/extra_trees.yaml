# scikit-learn's extra trees
defaults:
  - _trees
  - _self_
name: extra_trees
max_features: sqrt  # tried at a split: sqrt, log2, a number, a share, null for all
criterion: gini  # gini, entropy
bootstrap: false  # true, false
