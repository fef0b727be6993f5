# @package _global_
# one row's members on the simplex, with dataset=wine: Figs. 1 and 2
dataset: wine
task:
  name: simplex
  row: null  # counted from 0; null picks one that is in doubt
  alphas: [0, 0.5, 0.75]  # the hulls to draw
  floor: 1.0e-10  # the least probability that kl and pearson see
