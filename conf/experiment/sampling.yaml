# @package _global_
# Figs. 3 and 4 with their appendix, on all twelve sets
defaults:
  - override /task: sampling
  - _self_
dataset: paper
source: authors
noise: [0, 0.25]
