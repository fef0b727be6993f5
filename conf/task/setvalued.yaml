# @package _global_
# set-valued predictions, with distance=[sqe,l1,kl]: Table 1, Figs. 7 and F1
defaults:
  - _credal
  - _self_
distance: [sqe, l1, kl]
task:
  name: setvalued
  repeats: 1  # of the ten folds
  tuning: cv  # of alpha: cv (ten inner folds), oob (out of bag), or both in a list
  extra: []  # more predictors: calibrated
  coverage: []  # add conformal predictors with this coverage, or a list
