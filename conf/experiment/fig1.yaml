# @package _global_
# Fig. 1: nested credal sets
defaults:
  - override /task: simplex
  - _self_
dataset: wine
source: authors
