# @package _global_
# Fig. 4, from the run of fig3
defaults:
  - fig3
