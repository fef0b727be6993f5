# @package _global_
# a sweep of Table 1 over the size of the trees' leaves
defaults:
  - override /task: setvalued
  - _self_
hydra:
  sweeper:
    params:
      ensemble.min_samples_leaf: 1,2,3,5,10
dataset: paper
source: authors
noise: [0, 0.25]
distance: kl
task:
  repeats: 5
  baselines: [ndc, crf, ch0]
