# @package _global_
# the reject option: Figs. 5 and 6
defaults:
  - _certainty
  - _self_
task:
  name: reject
  repeats: 20  # of the five folds
  scores: [sm, cl, robust_sm, robust_cl]  # also entropy, robust_entropy
