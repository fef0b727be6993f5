# @package _global_
# Fig. 6, from the run of fig5
defaults:
  - fig5
