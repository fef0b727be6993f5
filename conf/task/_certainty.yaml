# @package _global_
task:
  agreeing: nearest  # the members that a robust score counts: nearest (the paper), all (the slides)
  floor: 1.0e-10  # the least probability that kl and pearson see
