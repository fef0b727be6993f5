# @package _global_
# Table 1, beside the published numbers
defaults:
  - override /task: setvalued
  - _self_
dataset: paper
source: authors
noise: [0, 0.25]
task:
  baselines: [ndc, crf, ch0]
