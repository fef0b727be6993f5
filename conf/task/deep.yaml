# @package _global_
# neural ensembles, with dataset=fashion_mnist, ensemble=bnn and distance=[sqe,l1,kl]
defaults:
  - _credal
  - _self_
  - override /ensemble: bnn
dataset: fashion_mnist
distance: [sqe, l1, kl]
task:
  name: deep
  rows: null  # use only so many images of each split; null is all
