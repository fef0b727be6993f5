# @package _global_
# Fig. 2, from the run of fig1
defaults:
  - fig1
