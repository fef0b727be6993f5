# @package _global_
# Fig. 5: accuracy by rejections
defaults:
  - override /task: reject
  - _self_
dataset: [dermatology, forest]
source: authors
noise: 0.25
