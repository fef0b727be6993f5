# @package _global_
# active learning by uncertainty sampling: Figs. 3 and 4
defaults:
  - _certainty
  - _self_
task:
  name: sampling
  repeats: 10  # of the five folds
  scores: [sm, cl, robust_sm, robust_cl]  # also entropy, robust_entropy, random
  batch: null  # rows labelled at a time; null is 3, or 5 for a pool of 500 or more
