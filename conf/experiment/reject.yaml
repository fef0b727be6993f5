# @package _global_
# Figs. 5 and 6 with their appendix, on all twelve sets
defaults:
  - override /task: reject
  - _self_
dataset: paper
source: authors
noise: [0, 0.25]
