# @package _global_
# Table 1 ten times, with one tuned parameter for every method, and alpha up to 1
defaults:
  - override /task: setvalued
  - _self_
dataset: paper
source: authors
noise: [0, 0.25]
distance: [sqe, l1, kl]
rule: [ead, bayes, tempered]
task:
  repeats: 10
  baselines: [top, ndc, tempered, crf, crf-tuned]
  alphas: [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.97, 0.99, 1]
  against: kl-ead
