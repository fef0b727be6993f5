# @package _global_
# Table 1 ten times, with the calibrated, out-of-bag and conformal predictors
defaults:
  - override /task: setvalued
  - _self_
dataset: paper
source: authors
noise: [0, 0.25]
task:
  repeats: 10
  tuning: [cv, oob]
  extra: [calibrated]
  coverage: [0.8, 0.9, 0.95]
  baselines: [ndc, crf, ch0]
