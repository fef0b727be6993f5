# @package _global_
# Fig. 3: uncertainty sampling by batch
defaults:
  - override /task: sampling
  - _self_
dataset: [dermatology, forest]
source: authors
noise: 0.25
