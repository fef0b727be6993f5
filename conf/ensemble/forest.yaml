# the paper's random forest, compiled (the default)
defaults:
  - _trees
  - _self_
name: forest
max_features: sqrt  # tried at a split: sqrt, log2, a number, a share, null for all
criterion: gini  # gini, entropy
bootstrap: true  # true, false
