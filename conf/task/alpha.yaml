# @package _global_
# u65, determinacy and set size against alpha, with distance=[sqe,l1,kl]
defaults:
  - _credal
  - _self_
distance: [sqe, l1, kl]
task:
  name: alpha
  repeats: 1  # of the ten folds
