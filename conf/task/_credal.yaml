# @package _global_
task:
  set: quantile  # quantile, contamination, interval, or a list
  ties: break  # break (by the ensemble's mean), keep (as in the textbooks)
  floor: 1.0e-10  # the least probability that kl and pearson see
  optimism: 0.5  # of rule=hurwicz
  alphas: [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.56, 0.6, 0.65, 0.7, 0.75, 0.81, 0.85, 0.91, 0.95]  # the grid of alpha, or of epsilon
