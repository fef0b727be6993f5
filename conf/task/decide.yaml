# @package _global_
# predictions.csv from the members of any ensemble
defaults:
  - _predicting
  - _self_
task:
  name: decide
  input: null  # an (n, M, K) .npy array, or a table with row, member and a column for each class
  labels: null  # true classes, as a .npy array or a table, to tune alpha on
