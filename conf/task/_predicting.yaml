# @package _global_
defaults:
  - _credal
  - _self_
task:
  alpha: null  # from 0 to 1; null tunes it
  coverage: null  # in place of alpha, the guaranteed share of sets that hold the truth
  cost: null  # a table of costs: true classes down, predicted classes across
  threshold: null  # mark the rows whose robust_sm is at most this as rejected
