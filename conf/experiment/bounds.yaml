# @package _global_
# a sweep of the forest's and the pool's credal sets against known probabilities
defaults:
  - override /task: bounds
  - _self_
hydra:
  sweeper:
    params:
      ensemble: forest,calibrated
      task.rows: 200,1000,5000
distance: [sqe, kl]
