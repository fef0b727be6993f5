# @package _global_
# learn from dataset=, and write predictions.csv for new rows
defaults:
  - _predicting
  - _self_
task:
  name: predict
  input: null  # the table of new rows
  keep: []  # its columns to carry through, and never learn from
  model: credal  # credal, calibrated
  tuning: cv  # of alpha: cv (ten inner folds), oob (out of bag, and much faster)
